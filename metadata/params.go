package metadata

import (
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/verdict"
)

// params are a field's parameters, as its format compiles them.
type params struct {
	compiler *compiler
	overlay
	scope dataPath
}

// source compiles a parameter that is given as name or as namePath.
func (p params) source(name string, want valueType) source {
	constant, path := p.either(name, name+"Path")
	// Some files put a path where the constant belongs. It can be nothing else, since no constant starts so.
	if path == nil && startsAtRoot(constant.text()) {
		p.compiler.lint.warnf("%s is the path %s, so it is read as %sPath", name, verdict.Quote(constant.text()), name)
		return p.compiler.source(nil, constant, p.scope, want)
	}
	return p.compiler.source(constant, path, p.scope, want)
}

func startsAtRoot(text string) bool {
	return strings.HasPrefix(text, "#.") || strings.HasPrefix(text, "@.")
}

// sources compiles a parameter that is one constant or a list of them.
func (p params) sources(name string, want valueType) (sources []source) {
	if p.get(name).isObject() {
		return []source{p.source(name, want)}
	}
	for _, text := range p.compiler.texts(p.get(name)) {
		sources = append(sources, p.compiler.source(newText(text), nil, p.scope, want))
	}
	return sources
}

func (p params) text(name string) string { return p.compiler.text(p.get(name)) }

func (c *compiler) decimals(n *node) uint8 {
	if n == nil {
		return 0
	}
	decimals, err := strconv.ParseUint(c.text(n), 10, 8)
	if err != nil {
		c.fail("decimals %s is not a number from 0 to 255", verdict.Quote(c.text(n)))
	}
	return uint8(decimals)
}

// tokenInfo compiles metadata.token.
func (c *compiler) tokenInfo(n *node) *TokenInfo {
	if n.get("ticker") == nil || n.get("decimals") == nil {
		return nil
	}
	return &TokenInfo{Symbol: c.text(n.get("ticker")), Decimals: c.decimals(n.get("decimals"))}
}

// param returns a parameter's value for the item being shown. It is invalid if
// the parameter is absent or its path leads nowhere.
func (r *renderer) param(s source) abi.Value {
	if !s.isGiven() {
		return abi.Value{}
	}
	return r.follow(s).value
}

// address reads a parameter that names an account, or returns nil.
func (r *renderer) address(s source) *common.Address {
	v := r.param(s)
	address, ok := addressOf(v)
	// Bridges pad addresses to a word, to make room for those of other chains.
	padded := len(v.Bytes()) == common.HashLength && v.Kind() != abi.String && v.Big().BitLen() <= 8*common.AddressLength
	if !ok && !padded {
		return nil
	}
	return &address
}

// isOneOf reports whether a parameter lists the address.
func (r *renderer) isOneOf(sources []source, address common.Address) bool {
	for _, s := range sources {
		if r.param(s).Address() == address {
			return true
		}
	}
	return false
}

// chainID reads a parameter that names a chain, by default the container's.
func (r *renderer) chainID(s source) (uint64, bool) {
	if !s.isGiven() {
		return r.in.ChainID, true
	}
	return uint64Of(r.param(s))
}
