package chain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"
)

const subscribeTimeout = 10 * time.Second

// ErrSilent means that a subscription sent nothing in time. It is still open.
var ErrSilent = errors.New("it has gone silent")

// Subscription is one eth_subscribe, on a connection of its own.
type Subscription struct {
	network *Network
	client  *rpc.Client
	feed    *rpc.ClientSubscription
	events  chan json.RawMessage
}

// Subscribe connects to the network's WebSocket, checks its chain id, and calls
// eth_subscribe with params. A node that lacks the subscription gives ErrUnsupported.
func (n *Network) Subscribe(ctx context.Context, params ...any) (*Subscription, error) {
	ctx, cancel := context.WithTimeout(ctx, subscribeTimeout)
	defer cancel()
	s := &Subscription{network: n, events: make(chan json.RawMessage)}
	var err error
	if s.client, err = rpc.DialWebsocket(ctx, n.WS, ""); err != nil {
		return nil, s.retell(err)
	}
	var id hexutil.Uint64
	if err = s.client.CallContext(ctx, &id, "eth_chainId"); err == nil && uint64(id) != n.ID {
		err = fmt.Errorf("%w: chain %d, not %d", ErrWrongChain, id, n.ID)
	}
	if err == nil {
		s.feed, err = s.client.EthSubscribe(ctx, s.events, params...)
	}
	if err != nil {
		s.Close()
		return nil, s.retell(err)
	}
	return s, nil
}

// Next waits for an event, and gives ErrSilent if none comes within patience.
// After any other error the subscription is over, and must be closed.
func (s *Subscription) Next(ctx context.Context, patience time.Duration) (json.RawMessage, error) {
	select {
	case event := <-s.events:
		return event, nil
	case err := <-s.feed.Err():
		return nil, s.retell(err)
	case <-time.After(patience):
		return nil, s.retell(ErrSilent)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close drops the connection.
func (s *Subscription) Close() { s.client.Close() }

// retell names the socket by its config key, and keeps its URL out of the error.
func (s *Subscription) retell(err error) error {
	var answer rpc.Error
	switch {
	case errors.Is(err, ErrSilent), errors.Is(err, ErrWrongChain):
	case errors.As(err, &answer):
		failure := &NodeError{Code: answer.ErrorCode(), Message: withoutSecrets(answer.Error(), s.network.WS)}
		if err = failure; failure.unsupported() {
			err = ErrUnsupported
		}
	default:
		err = WithoutAddress(err)
	}
	return fmt.Errorf("ws of %s: %w", s.network.Name, err)
}
