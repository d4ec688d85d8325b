package chain

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/gorilla/websocket"
)

// Nitro's numbers and limits.
const (
	feedVersion  = 1
	kindL2       = 3 // of a message's header; the others come from Ethereum
	l2Batch      = 3 // the first byte of an L2 message
	l2Signed     = 4
	maxL2Depth   = 16
	maxL2Message = 256 << 10
)

// Feed is a connection to a relay of Arbitrum's sequencer feed.
type Feed struct {
	network *Network
	conn    *websocket.Conn
	signer  types.Signer
	unhook  func() bool
}

// Sequenced is one message of the feed: what went into one block.
type Sequenced struct {
	Number       uint64
	Time         time.Time
	Transactions []Transaction
}

// OpenFeed connects until ctx ends. With from above zero, it asks for the messages from that number on.
func (n *Network) OpenFeed(ctx context.Context, from uint64) (*Feed, error) {
	f := &Feed{network: n, signer: types.LatestSignerForChainID(new(big.Int).SetUint64(n.ID))}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.Feed, nil)
	if err != nil {
		return nil, f.fault(errors.New("its URL is not valid"))
	}
	if user := request.URL.User; user != nil { // the dialer takes none in the URL
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.URL.User = nil
	}
	request.Header.Set("Arbitrum-Feed-Client-Version", "2")
	if from > 0 {
		request.Header.Set("Arbitrum-Requested-Sequence-Number", strconv.FormatUint(from, 10))
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: subscribeTimeout}
	conn, response, err := dialer.DialContext(ctx, request.URL.String(), request.Header) //nolint:bodyclose // the dialer has closed it
	if errors.Is(err, websocket.ErrBadHandshake) {
		return nil, f.fault(fmt.Errorf("it answered HTTP %d; a feed that insists on compression must be read through a relay", response.StatusCode))
	} else if err != nil {
		return nil, f.fault(WithoutAddress(err))
	}
	conn.SetReadLimit(maxReplyBytes)
	f.conn, f.unhook = conn, context.AfterFunc(ctx, func() { _ = conn.Close() })
	return f, nil
}

// Close drops the connection.
func (f *Feed) Close() {
	f.unhook()
	_ = f.conn.Close()
}

// Next reads a frame, which may hold no message. It gives ErrSilent if none comes
// before the deadline. After any error the feed must be closed.
func (f *Feed) Next(deadline time.Time) ([]Sequenced, error) {
	_ = f.conn.SetReadDeadline(deadline) // if the connection is gone, the read says so
	_, text, err := f.conn.ReadMessage()
	if err != nil {
		if err = WithoutAddress(err); errors.Is(err, errTimeout) {
			err = ErrSilent
		}
		return nil, f.fault(err)
	}
	var frame struct {
		Version  int
		Messages []struct {
			SequenceNumber uint64
			Message        struct {
				Message struct {
					Header struct{ Kind, Timestamp int64 }
					L2Msg  []byte
				}
			}
		}
	}
	if json.Unmarshal(text, &frame) != nil || frame.Version != feedVersion {
		return nil, f.fault(errors.New("it sent something that is not a frame of the sequencer feed, version 1"))
	}
	messages := make([]Sequenced, len(frame.Messages))
	for i, m := range frame.Messages {
		inner := m.Message.Message
		messages[i] = Sequenced{Number: m.SequenceNumber, Time: time.Unix(inner.Header.Timestamp, 0)}
		if inner.Header.Kind == kindL2 {
			messages[i].Transactions = f.unpack(inner.L2Msg, 0)
		}
	}
	return messages, nil
}

// unpack finds the signed transactions in an L2 message, and passes over all else.
func (f *Feed) unpack(message []byte, depth int) (txs []Transaction) {
	if len(message) == 0 || len(message) > maxL2Message {
		return nil
	}
	switch rest := message[1:]; message[0] {
	case l2Signed:
		if tx, err := f.signed(rest); err == nil {
			txs = append(txs, tx)
		}
	case l2Batch:
		for depth < maxL2Depth && len(rest) >= 8 {
			size := binary.BigEndian.Uint64(rest)
			if rest = rest[8:]; size > uint64(len(rest)) {
				break
			}
			txs, rest = append(txs, f.unpack(rest[:size], depth+1)...), rest[size:]
		}
	}
	return txs
}

// signed gives a transaction the form in which a node would report it.
func (f *Feed) signed(raw []byte) (tx Transaction, _ error) {
	var decoded types.Transaction
	if err := decoded.UnmarshalBinary(raw); err != nil {
		return tx, err
	}
	text, err := decoded.MarshalJSON()
	if err != nil {
		return tx, err
	}
	if err := json.Unmarshal(text, &tx); err != nil {
		return tx, err
	}
	tx.From, err = types.Sender(f.signer, &decoded)
	return tx, err
}

func (f *Feed) fault(err error) error { return fmt.Errorf("feed of %s: %w", f.network.Name, err) }
