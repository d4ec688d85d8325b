package attest

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common/lru"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/shield"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
)

const (
	// publicFreshness is how long an answer is reused, to spare a public endpoint. Any other is asked for every verdict.
	publicFreshness = 30 * time.Second
	// fetchTime lets a fetch outlast whoever asked, so that a slow answer is there for the next.
	fetchTime = 30 * time.Second
)

var errSlow = errors.New("it did not answer in time")

// source reads one kind of answer from one chain, and remembers the last of each.
type source[K comparable, V any] struct {
	client  *chain.Client // nil if the chain is not configured
	answers *lru.Cache[K, answer[V]]
	expired atomic.Int64          // in Unix nanoseconds
	failure atomic.Pointer[error] // of the latest question
	probing atomic.Bool
}

type answer[V any] struct {
	value V
	at    time.Time // when it was asked for
	err   error
}

func newSource[K comparable, V any](client *chain.Client) *source[K, V] {
	return &source[K, V]{client: client, answers: lru.NewCache[K, answer[V]](4096)}
}

func (s *source[K, V]) expire() { s.expired.Store(time.Now().UnixNano()) }

// fetcher reads an answer at a block. It is given the last one.
type fetcher[V any] func(ctx context.Context, state *chain.State, last V) (V, error)

// get returns a current answer. With an error it returns the last one, since a revocation does not go stale.
func (s *source[K, V]) get(ctx context.Context, question Question, key K, fetch fetcher[V]) (V, error) {
	last, _ := s.answers.Get(key)
	isFresh := time.Since(last.at) < publicFreshness && last.at.UnixNano() > s.expired.Load()
	if isFresh && s.client.Network.IsPublic() {
		return last.value, nil
	}
	if failure := s.failure.Load(); failure != nil && question.BestEffort {
		if s.probing.CompareAndSwap(false, true) {
			go func() {
				defer s.probing.Store(false)
				s.refresh(ctx, question, key, fetch)
			}()
		}
		return last.value, *failure
	}
	fetched := make(chan answer[V], 1)
	go func() { fetched <- s.refresh(ctx, question, key, fetch) }()
	select {
	case fresh := <-fetched:
		return fresh.value, fresh.err
	case <-ctx.Done():
		s.failure.Store(&errSlow)
		return last.value, errSlow
	}
}

func (s *source[K, V]) refresh(ctx context.Context, question Question, key K, fetch fetcher[V]) answer[V] {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTime)
	defer cancel()
	last, _ := s.answers.Get(key)
	fresh := answer[V]{at: time.Now()}
	state, err := s.stateFor(ctx, question)
	if err == nil {
		// This may outlive the stage that asked, and so is not under its shield.
		err = shield.Do(func() (err error) {
			fresh.value, err = fetch(ctx, state, last.value)
			return err
		})
	}
	if err != nil {
		s.failure.Store(&err)
		if errors.Is(err, kaisign.ErrHistoryUnread) {
			// A revocation that was found counts, whatever else is missing.
			return answer[V]{value: fresh.value, err: err}
		}
		return answer[V]{value: last.value, err: err}
	}
	s.failure.Store(nil)
	if newest, _ := s.answers.Get(key); !newest.at.After(fresh.at) {
		s.answers.Add(key, fresh)
	}
	return fresh
}

// stateFor keeps a verdict to its one block where it can. That of a mined transaction is too old.
func (s *source[K, V]) stateFor(ctx context.Context, question Question) (*chain.State, error) {
	newest, _ := s.client.Health()
	if question.State.Client == s.client && newest != nil && question.State.Head.Number >= newest.Number {
		return question.State, nil
	}
	head, err := s.client.Head(ctx)
	if err != nil {
		return nil, err
	}
	return s.client.At(head), nil
}
