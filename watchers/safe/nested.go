package safe

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	gethabi "github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/verdict"
)

// Past these bounds an approval is left to the rules as one of an unknown hash.
const (
	maxNesting   = 3  // of Safes, and of MultiSends
	maxApprovals = 16 // followed for one proposal
)

var (
	approveHash = chain.Selector("approveHash(bytes32)")
	multiSend   = chain.Selector("multiSend(bytes)")
	oneBytes    = gethabi.Arguments{{Type: gethabi.Type{T: gethabi.BytesTy}}}
)

// approval is a call of approveHash.
type approval struct {
	safe common.Address
	hash common.Hash
}

// approvalsIn goes by selectors alone. Whether a library is what it seems is for the rules to say.
func approvalsIn(step safe.Step, depth int) (found []approval) {
	if hash, ok := bytes.CutPrefix(step.Data, approveHash); ok && !step.Delegate && len(hash) >= common.HashLength {
		return []approval{{step.To, common.Hash(hash)}}
	}
	arguments, ok := bytes.CutPrefix(step.Data, multiSend)
	if !ok || !step.Delegate || depth > maxNesting {
		return nil
	}
	if values, err := oneBytes.Unpack(arguments); err == nil {
		steps, _ := safe.Steps(values[0].([]byte))
		for _, inner := range steps {
			found = append(found, approvalsIn(inner, depth+1)...)
		}
	}
	return found
}

// nesting collects the transactions of other Safes that one proposal approves, innermost first.
type nesting struct {
	*watch
	state *chain.State
	met   []approval
	jobs  task
	err   error
}

func (n *nesting) follow(ctx context.Context, tx *verdict.SafeTx, depth int) {
	for _, a := range approvalsIn(safe.Step{Delegate: tx.Operation == 1, To: tx.To, Data: tx.Data}, 1) {
		if depth > maxNesting || len(n.met) == maxApprovals || slices.Contains(n.met, a) {
			continue
		}
		n.met = append(n.met, a)
		if p, found := n.lookUp(ctx, a); found {
			n.add(ctx, p, depth)
		}
	}
}

// add takes in another Safe's transaction, unless that can no longer be executed.
func (n *nesting) add(ctx context.Context, p proposal, depth int) {
	theirs, err := readStanding(ctx, n.state, p.tx().Safe)
	switch {
	case errors.Is(err, safe.ErrNoSafe):
		n.jobs = append(n.jobs, placement{proposal: p})
	case err != nil:
		n.err = cmp.Or(n.err, err)
	case p.tx().Nonce.Cmp(theirs.nonce) >= 0:
		n.follow(ctx, p.tx(), depth+1)
		queue := n.queueOf(ctx, p.tx().Safe)
		if i := indexOf(queue, *p.tx().StatedHash); i >= 0 {
			p.unsigned = queue[i].unsigned
		}
		n.jobs = append(n.jobs, placed(p, queue, theirs.nonce))
	}
}

// queueOf returns the queue of a Safe that is watched too. Both watches must
// give a transaction the same place, or its verdict would swing between them.
func (w *watch) queueOf(ctx context.Context, address common.Address) []proposal {
	other := w.fleet.watchAt(place{w.Network.ID, address})
	if other == nil {
		return nil
	}
	select {
	case <-other.looked:
	case <-ctx.Done():
	}
	return other.transactions()
}

func indexOf(queue []proposal, hash common.Hash) int {
	return slices.IndexFunc(queue, func(p proposal) bool { return *p.tx().StatedHash == hash })
}

// lookUp finds the transaction behind a hash. The service is asked once in a poll until it has it.
func (n *nesting) lookUp(ctx context.Context, a approval) (p proposal, found bool) {
	queue := n.queueOf(ctx, a.safe)
	if i := indexOf(queue, a.hash); i >= 0 {
		n.approved.Add(a, queue[i])
	}
	if p, found = n.approved.Get(a); found {
		return p, true
	}
	if err, asked := n.sought[a]; asked {
		n.err = cmp.Or(n.err, err)
		return p, false
	}
	var item json.RawMessage
	if err := n.service.get(ctx, "v2/multisig-transactions/"+a.hash.Hex()+"/", nil, &item); err != nil {
		if n.sought[a] = nil; !errors.Is(err, errNotFound) {
			n.sought[a], n.err = err, cmp.Or(n.err, err)
		}
		return p, false
	}
	if p = readTransaction(item, n.Network, a.safe); p.flaw != nil {
		_, err := n.withoutFlawed([]proposal{p})
		n.sought[a], n.err = err, cmp.Or(n.err, err)
		return p, false
	}
	// The rules hold the fields to the hash that is approved, whichever the service names.
	p.tx().StatedHash = &a.hash
	n.approved.Add(a, p)
	return p, true
}
