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

	defaultTTLSeconds = 900
	maxTTLSeconds     = 24 * 60 * 60
)

var payloadID = regexp.MustCompile(`^[\w.:-]{1,100}$`)

// Chunks holds, in memory, the requests that callers send in pieces. Its zero value is ready for use.
type Chunks struct {
	mu       sync.Mutex
	payloads map[string]*payload
}

// payload is a request that is being sent in chunks.
type payload struct {
	chunks  map[uint64]string
	total   uint64
	last    uint64 // the index of the newest chunk
	expires time.Time
}

func newPayload(total uint64) *payload {
	return &payload{chunks: map[uint64]string{}, total: total}
}

func (p *payload) isExpired() bool { return time.Now().After(p.expires) }

func (p *payload) isComplete() bool { return uint64(len(p.chunks)) == p.total }

func (p *payload) text() (text []byte) {
	for i := range p.total {
		text = append(text, p.chunks[i]...)
	}
	return text
}

// sizeWith returns how many bytes the payload would have with a chunk put at an index.
func (p *payload) sizeWith(index uint64, chunk string) int {
	size := len(chunk) - len(p.chunks[index])
	for _, held := range p.chunks {
		size += len(held)
	}
	return size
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
	// Bytes and SHA256 are set once the payload is complete.
	Bytes   int    `json:"bytes,omitzero"`
	SHA256  string `json:"sha256,omitempty"`
	Message string `json:"message,omitempty"` // set if the id was that of a complete payload
}

// Put reads a chunk with its place, and keeps it.
func (c *Chunks) Put(input []byte) (Receipt, error) {
	chunk, receipt, err := parseChunk(input)
	if err != nil {
		return Receipt{}, err
	}
	if err := c.add(&receipt, chunk); err != nil {
		return Receipt{}, &Error{Cause: err}
	}
	return receipt, nil
}

// parseChunk returns a chunk, and the part of its receipt that the input alone decides.
func parseChunk(input []byte) (chunk string, receipt Receipt, err error) {
	obj, err := parseObject(input)
	if err != nil {
		return "", Receipt{}, err
	}
	chunk = required(obj, asString, "chunk")
	id := orZero(optional(obj, inString(parsePayloadID), "payloadId", "payloadRef"))
	index := orZero(optional(obj, asUint64, "index"))
	total := uint64(1)
	if given := optional(obj, asUint64, "totalChunks"); given != nil {
		total = *given
	}
	ttlSeconds := orZero(optional(obj, asUint64, "ttlSeconds"))
	// The mode is checked and not kept, because what a payload holds shows when it is used.
	optional(obj, oneOf([]string{"json", "text"}), "mode")
	obj.finish()
	if total == 0 || total > maxChunks {
		obj.failf("totalChunks", "the limit is 1 to %d", maxChunks)
	} else if index >= total {
		obj.failf("index", "it counts from 0, and must be below totalChunks, which is %d", total)
	}
	if obj.err() != nil {
		return "", Receipt{}, obj.err()
	}
	if id == "" {
		id = uuid.NewString()
	}
	ttl := time.Duration(min(cmp.Or(ttlSeconds, defaultTTLSeconds), maxTTLSeconds)) * time.Second
	expiresAt := time.Now().UTC().Add(ttl).Truncate(time.Millisecond)
	return chunk, Receipt{ID: id, Ref: refPrefix + id, Index: index, Total: total, ExpiresAt: expiresAt}, nil
}

// parsePayloadID reads an id, or a reference that holds one.
func parsePayloadID(text string) (string, error) {
	id := strings.TrimPrefix(text, refPrefix)
	if !payloadID.MatchString(id) {
		return "", errors.New("it must be at most 100 letters, digits, dashes, dots and colons")
	}
	return id, nil
}

// add keeps a chunk, and fills in the rest of its receipt.
func (c *Chunks) add(receipt *Receipt, chunk string) error {
	c.Prune()
	c.mu.Lock()
	defer c.mu.Unlock()
	target, err := c.payloadFor(receipt, chunk)
	if err != nil {
		return err
	}
	size := target.sizeWith(receipt.Index, chunk)
	if size > MaxBytes {
		return ErrTooLarge
	}
	if err := c.makeRoomFor(receipt.ID); err != nil {
		return err
	}
	target.chunks[receipt.Index] = chunk
	target.last = receipt.Index
	target.expires = receipt.ExpiresAt
	if c.payloads == nil {
		c.payloads = map[string]*payload{}
	}
	c.payloads[receipt.ID] = target

	receipt.Received = len(target.chunks)
	receipt.Complete = target.isComplete()
	if receipt.Complete {
		receipt.Bytes = size
		receipt.SHA256 = fmt.Sprintf("%x", sha256.Sum256(target.text()))
	}
	return nil
}

// payloadFor returns the payload that a chunk belongs to, which may be a new one that is not stored yet.
// If the id was that of a complete payload, it says so in the receipt.
func (c *Chunks) payloadFor(receipt *Receipt, chunk string) (*payload, error) {
	held, isKnown := c.payloads[receipt.ID]
	if !isKnown {
		return newPayload(receipt.Total), nil
	}
	if !held.isComplete() {
		if held.total != receipt.Total {
			return nil, fmt.Errorf("totalChunks was %d in an earlier chunk", held.total)
		}
		return held, nil
	}
	isRetry := held.total == receipt.Total && held.last == receipt.Index && held.chunks[receipt.Index] == chunk
	if isRetry {
		receipt.Message = "This chunk has completed the payload before, so nothing has changed."
		return held, nil
	}
	// Any other chunk starts a new payload, even if the old one has this very chunk: two payloads can start alike, and must not mix.
	receipt.Message = "This id had a complete payload, which is now dropped. This chunk starts a new one, which needs all its chunks."
	return newPayload(receipt.Total), nil
}

// makeRoomFor sees that a payload fits. At the limit, it drops the complete payload that would expire first.
func (c *Chunks) makeRoomFor(newID string) error {
	if c.payloads[newID] != nil || len(c.payloads) < maxPayloads {
		return nil
	}
	soonest := ""
	for id, held := range c.payloads {
		if !held.isComplete() {
			continue
		}
		if soonest == "" || held.expires.Before(c.payloads[soonest].expires) {
			soonest = id
		}
	}
	if soonest == "" {
		return fmt.Errorf("the limit of %d unfinished payloads is reached; finish one, or let it expire", maxPayloads)
	}
	delete(c.payloads, soonest)
	return nil
}

// Prune forgets the payloads that have expired, and counts them.
func (c *Chunks) Prune() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.payloads)
	maps.DeleteFunc(c.payloads, func(_ string, held *payload) bool { return held.isExpired() })
	return before - len(c.payloads)
}

// text returns the whole of the payload that a reference or an id names.
func (c *Chunks) text(ref string) ([]byte, error) {
	if c == nil {
		return nil, errors.New("only a running guard holds chunks")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	held := c.payloads[strings.TrimPrefix(ref, refPrefix)]
	if held == nil || held.isExpired() {
		return nil, fmt.Errorf("%s is unknown or has expired; send its chunks again", verdict.Quote(ref))
	}
	if !held.isComplete() {
		return nil, fmt.Errorf("only %d of its %d chunks have come", len(held.chunks), held.total)
	}
	return held.text(), nil
}
