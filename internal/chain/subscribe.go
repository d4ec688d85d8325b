package chain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/rpc"
	json "github.com/go-json-experiment/json/v1"
)

const subscribeTimeout = 10 * time.Second

// ErrSilent means that a subscription sent nothing in time. It is still open.
var ErrSilent = errors.New("it has gone silent")

// Subscription is one eth_subscribe, on a connection of its own.
type Subscription struct {
	network *Network
	client  *rpc.Client
	stream  *rpc.ClientSubscription
	events  chan json.RawMessage
}

// Subscribe connects to the network's WebSocket, checks its chain id, and calls
// eth_subscribe with params. A node that lacks the subscription gives ErrUnsupported.
func (n *Network) Subscribe(ctx context.Context, params ...any) (*Subscription, error) {
	ctx, cancel := context.WithTimeout(ctx, subscribeTimeout)
	defer cancel()
	client, err := rpc.DialWebsocket(ctx, n.WS, "")
	if err != nil {
		return nil, n.socketError(err)
	}
	subscription := &Subscription{network: n, client: client, events: make(chan json.RawMessage)}
	if err := subscription.start(ctx, params); err != nil {
		subscription.Close()
		return nil, n.socketError(err)
	}
	return subscription, nil
}

func (s *Subscription) start(ctx context.Context, params []any) error {
	var chainID hexutil.Uint64
	if err := s.client.CallContext(ctx, &chainID, "eth_chainId"); err != nil {
		return err
	}
	if err := checkChainID(uint64(chainID), s.network.ID); err != nil {
		return err
	}
	stream, err := s.client.EthSubscribe(ctx, s.events, params...)
	s.stream = stream
	return err
}

// Next waits for an event, and gives ErrSilent if none comes within the timeout.
// After any other error the subscription is over, and must be closed.
func (s *Subscription) Next(ctx context.Context, timeout time.Duration) (json.RawMessage, error) {
	select {
	case event := <-s.events:
		return event, nil
	case err := <-s.stream.Err():
		return nil, s.network.socketError(err)
	case <-time.After(timeout):
		return nil, s.network.socketError(ErrSilent)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close drops the connection.
func (s *Subscription) Close() { s.client.Close() }

// socketError names the socket by its config key, and keeps its URL out of the error.
func (n *Network) socketError(err error) error {
	return fmt.Errorf("ws of %s: %w", n.Name, socketCause(err, n.WS))
}

// socketCause turns an error of go-ethereum's client into one of this package's, which holds nothing of the URL.
func socketCause(err error, socketURL string) error {
	if errors.Is(err, ErrSilent) || errors.Is(err, ErrWrongChain) {
		return err
	}
	rpcErr, isFromNode := errors.AsType[rpc.Error](err)
	if !isFromNode {
		return WithoutAddress(err)
	}
	nodeErr := &NodeError{Code: rpcErr.ErrorCode(), Message: withoutSecrets(rpcErr.Error(), socketURL)}
	if nodeErr.isUnsupported() {
		return ErrUnsupported
	}
	return nodeErr
}
