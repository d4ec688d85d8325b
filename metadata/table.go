package metadata

import (
	"strings"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// table is an enum or a map. Its keys match without regard to case, since
// authors write True, and addresses with or without a checksum.
type table map[string]abi.Value

// tableKey lets the fields that use one enum share one table.
type tableKey struct {
	entries *node
	want    valueType
}

func (c *compiler) table(entries *node, want valueType) table {
	cacheKey := tableKey{entries: entries, want: want}
	if cached, ok := c.tables[cacheKey]; ok {
		return cached
	}
	values := table{}
	for key, value := range entries.all() {
		values[key] = c.constant(value, want)
		if lower := strings.ToLower(key); entries.get(lower) == nil {
			values[lower] = values[key]
		}
	}
	c.tables[cacheKey] = values
	return values
}

// find returns an invalid value if there is no entry.
func (t table) find(key abi.Value) abi.Value {
	spellings := []string{key.String(), strings.ToLower(key.String())}
	if n, ok := integerOf(key); ok {
		spellings = append(spellings, n.String())
	}
	for _, spelling := range spellings {
		if v, ok := t[spelling]; ok {
			return v
		}
	}
	return abi.Value{}
}
