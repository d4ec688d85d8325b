package chain

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"strconv"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/gorilla/websocket"
)

// Feed is a connection to a relay of Arbitrum's sequencer feed.
type Feed struct {
	network *Network
	conn    *websocket.Conn
	signer  types.Signer
	// stopWatching stops the end of the context from closing the connection.
	stopWatching func() bool
}

// OpenFeed connects until ctx ends. With from above zero, it asks for the messages from that number on.
func (n *Network) OpenFeed(ctx context.Context, from uint64) (*Feed, error) {
	conn, err := dialFeed(ctx, n.Feed, from)
	if err != nil {
		return nil, n.feedError(err)
	}
	conn.SetReadLimit(maxReplyBytes)
	return &Feed{
		network:      n,
		conn:         conn,
		signer:       types.LatestSignerForChainID(new(big.Int).SetUint64(n.ID)),
		stopWatching: context.AfterFunc(ctx, func() { _ = conn.Close() }),
	}, nil
}

func dialFeed(ctx context.Context, feedURL string, from uint64) (*websocket.Conn, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, feedURL, nil)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	// The dialer takes no credentials in the URL, so they move to a header.
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		request.URL.User = nil
	}
	request.Header.Set("Arbitrum-Feed-Client-Version", "2")
	if from > 0 {
		request.Header.Set("Arbitrum-Requested-Sequence-Number", strconv.FormatUint(from, 10))
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: subscribeTimeout}
	conn, response, err := dialer.DialContext(ctx, request.URL.String(), request.Header) //nolint:bodyclose // The dialer has closed it.
	if errors.Is(err, websocket.ErrBadHandshake) {
		return nil, fmt.Errorf("it answered HTTP %d; a feed that insists on compression must be read through a relay", response.StatusCode)
	}
	if err != nil {
		return nil, WithoutAddress(err)
	}
	return conn, nil
}

// Close drops the connection.
func (f *Feed) Close() {
	f.stopWatching()
	_ = f.conn.Close()
}

// Next reads a frame, which may hold no message. It gives ErrSilent if none comes
// before the deadline. After any error the feed must be closed.
func (f *Feed) Next(deadline time.Time) ([]Sequenced, error) {
	// This fails only if the connection is gone, which the read then reports.
	_ = f.conn.SetReadDeadline(deadline)
	_, frame, err := f.conn.ReadMessage()
	if err != nil {
		cause := WithoutAddress(err)
		if errors.Is(cause, errTimeout) {
			cause = ErrSilent
		}
		return nil, f.network.feedError(cause)
	}
	messages, err := decodeFeedFrame(frame, f.signer)
	if err != nil {
		return nil, f.network.feedError(err)
	}
	return messages, nil
}

// feedError names the feed by its config key.
func (n *Network) feedError(cause error) error {
	return fmt.Errorf("feed of %s: %w", n.Name, cause)
}
