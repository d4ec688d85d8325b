package request

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	refPrefix   = "kaisign-payload:"
	maxChunks   = 256
	maxPayloads = 64
	defaultKeep = 900 // seconds
	longestKeep = 24 * 60 * 60
)

var payloadID = regexp.MustCompile(`^[\w.:-]{1,100}$`)

// Chunks holds, in memory, the requests that callers send in pieces. Its zero value is ready for use.
type Chunks struct {
	mu       sync.Mutex
	payloads map[string]*payload
}

type payload struct {
	chunks  map[uint64]string
	total   uint64
	last    uint64 // the index of the newest chunk
	expires time.Time
}

func (p *payload) complete() bool { return uint64(len(p.chunks)) == p.total }

func (p *payload) text() (text []byte) {
	for i := range p.total {
		text = append(text, p.chunks[i]...)
	}
	return text
}

// Receipt says how much of a payload has come.
type Receipt struct {
	ID        string    `json:"payloadId"`
	Ref       string    `json:"payloadRef"`
	Index     uint64    `json:"index"`
	Received  int       `json:"receivedChunks"`
	Total     uint64    `json:"totalChunks"`
	Complete  bool      `json:"complete"`
	ExpiresAt time.Time `json:"expiresAt"`
	Bytes     int       `json:"bytes,omitzero"` // this and the hash are set once it is complete
	SHA256    string    `json:"sha256,omitempty"`
	Message   string    `json:"message,omitempty"` // set if the id was that of a complete payload
}

// Put reads a chunk with its place, and keeps it.
func (c *Chunks) Put(input []byte) (Receipt, error) {
	o, err := parseObject(input)
	if err != nil {
		return Receipt{}, err
	}
	asID := inString(func(text string) (string, error) {
		if text = strings.TrimPrefix(text, refPrefix); !payloadID.MatchString(text) {
			return "", errors.New("it must be at most 100 letters, digits, dashes, dots and colons")
		}
		return text, nil
	})
	chunk := required(o, asString, "chunk")
	r := Receipt{
		ID:    cmp.Or(orZero(optional(o, asID, "payloadId", "payloadRef")), uuid.NewString()),
		Index: orZero(optional(o, asUint64, "index")), Total: *cmp.Or(optional(o, asUint64, "totalChunks"), new(uint64(1))),
	}
	keep := min(cmp.Or(orZero(optional(o, asUint64, "ttlSeconds")), defaultKeep), longestKeep)
	optional(o, oneOf([]string{"json", "text"}), "mode") // what it is shows when it is used
	if o.finish(); r.Total == 0 || r.Total > maxChunks {
		o.failf("totalChunks", "the limit is 1 to %d", maxChunks)
	} else if r.Index >= r.Total {
		o.failf("index", "it counts from 0, and must be below totalChunks, which is %d", r.Total)
	}
	if *o.err != nil {
		return Receipt{}, *o.err
	}
	r.Ref, r.ExpiresAt = refPrefix+r.ID, time.Now().UTC().Add(time.Duration(keep)*time.Second).Truncate(time.Millisecond)
	if err := c.add(&r, chunk); err != nil {
		return Receipt{}, &Error{Cause: err}
	}
	return r, nil
}

func (c *Chunks) add(r *Receipt, chunk string) error {
	c.Prune()
	c.mu.Lock()
	defer c.mu.Unlock()
	p, known := c.payloads[r.ID]
	switch {
	case !known && len(c.payloads) >= maxPayloads && !c.dropComplete():
		return fmt.Errorf("the limit of %d unfinished payloads is reached; finish one, or let it expire", maxPayloads)
	case !known:
		p = &payload{chunks: map[uint64]string{}, total: r.Total}
	case p.complete() && p.total == r.Total && p.last == r.Index && p.chunks[r.Index] == chunk: // a retry
		r.Message = "This chunk has completed the payload before, so nothing has changed."
	case p.complete(): // even if the old one has this very chunk: two payloads can start alike, and must not mix
		p = &payload{chunks: map[uint64]string{}, total: r.Total}
		r.Message = "This id had a complete payload, which is now dropped. This chunk starts a new one, which needs all its chunks."
	case p.total != r.Total:
		return fmt.Errorf("totalChunks was %d in an earlier chunk", p.total)
	}
	size := len(chunk) - len(p.chunks[r.Index])
	for _, held := range p.chunks {
		size += len(held)
	}
	if size > MaxBytes {
		return ErrTooLarge
	}
	if c.payloads == nil {
		c.payloads = map[string]*payload{}
	}
	c.payloads[r.ID], p.chunks[r.Index], p.last, p.expires = p, chunk, r.Index, r.ExpiresAt
	if r.Received, r.Complete = len(p.chunks), p.complete(); r.Complete {
		r.Bytes, r.SHA256 = size, fmt.Sprintf("%x", sha256.Sum256(p.text()))
	}
	return nil
}

// dropComplete makes room at the cost of the complete payload that would expire first.
func (c *Chunks) dropComplete() bool {
	first := ""
	for id, p := range c.payloads {
		if p.complete() && (first == "" || p.expires.Before(c.payloads[first].expires)) {
			first = id
		}
	}
	delete(c.payloads, first)
	return first != ""
}

// Prune forgets the payloads that have expired, and counts them.
func (c *Chunks) Prune() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.payloads)
	maps.DeleteFunc(c.payloads, func(_ string, p *payload) bool { return time.Now().After(p.expires) })
	return before - len(c.payloads)
}

func (c *Chunks) text(ref string) ([]byte, error) {
	if c == nil {
		return nil, errors.New("only a running guard holds chunks")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch p := c.payloads[strings.TrimPrefix(ref, refPrefix)]; {
	case p == nil || time.Now().After(p.expires):
		return nil, fmt.Errorf("%s is unknown or has expired; send its chunks again", verdict.Quote(ref))
	case !p.complete():
		return nil, fmt.Errorf("only %d of its %d chunks have come", len(p.chunks), p.total)
	default:
		return p.text(), nil
	}
}
