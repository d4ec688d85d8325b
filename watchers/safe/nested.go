package safe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/verdict"
)

// Past these bounds an approval is left to the rules as one of an unknown hash.
const (
	// maxNesting is the depth of Safes, and also that of MultiSends.
	maxNesting = 3
	// maxApprovals is the number of approvals that are followed for one proposal.
	maxApprovals = 16
)

var (
	approveHash = chain.Selector("approveHash(bytes32)")
	multiSend   = abi.MustFunction("multiSend(bytes steps)")
)

// approval is a call of approveHash.
type approval struct {
	safe common.Address
	hash common.Hash
}

// approvalsIn goes by selectors alone. Whether a library is what it seems is for the rules to say.
func approvalsIn(step safe.Step, depth int) (found []approval) {
	hash, ok := bytes.CutPrefix(step.Data, approveHash)
	if ok && !step.Delegate && len(hash) >= common.HashLength {
		return []approval{{safe: step.To, hash: common.Hash(hash)}}
	}
	if !bytes.HasPrefix(step.Data, multiSend.Selector[:]) || !step.Delegate || depth > maxNesting {
		return nil
	}
	// What cannot be decoded holds no steps.
	args, _ := multiSend.Decode(step.Data)
	steps, _ := safe.Steps(args.Field("steps").Bytes())
	for _, inner := range steps {
		found = append(found, approvalsIn(inner, depth+1)...)
	}
	return found
}

// approvalWalk collects the transactions of other Safes that one proposal approves, innermost first.
type approvalWalk struct {
	*watch
	state *chain.State
	met   []approval
	jobs  task
	err   error
}

// follow takes in the transactions whose hashes tx approves.
func (walk *approvalWalk) follow(ctx context.Context, tx *verdict.SafeTx, depth int) {
	for _, approved := range approvalsIn(safe.Step{Delegate: tx.Operation == 1, To: tx.To, Data: tx.Data}, 1) {
		if depth > maxNesting || len(walk.met) == maxApprovals || slices.Contains(walk.met, approved) {
			continue
		}
		walk.met = append(walk.met, approved)
		if p, found := walk.lookUp(ctx, approved); found {
			walk.add(ctx, p, depth)
		}
	}
}

// add takes in another Safe's transaction, unless that can no longer be executed.
func (walk *approvalWalk) add(ctx context.Context, p proposal, depth int) {
	theirs, err := readSafeState(ctx, walk.state, p.tx().Safe)
	switch {
	case errors.Is(err, safe.ErrNoSafe):
		walk.jobs = append(walk.jobs, placement{proposal: p})
	case err != nil:
		walk.err = cmp.Or(walk.err, err)
	case p.tx().Nonce.Cmp(theirs.nonce) >= 0:
		walk.follow(ctx, p.tx(), depth+1)
		queue := walk.queueOf(ctx, p.tx().Safe)
		if i := indexOf(queue, *p.tx().StatedHash); i >= 0 {
			p.unsigned = queue[i].unsigned
		}
		walk.jobs = append(walk.jobs, placeInQueue(p, queue, theirs.nonce))
	}
}

// queueOf returns the queue of a Safe that is watched too. Both watches must
// give a transaction the same place, or its verdict would swing between them.
func (w *watch) queueOf(ctx context.Context, address common.Address) []proposal {
	other := w.supervisor.watchAt(safeID{chainID: w.Network.ID, address: address})
	if other == nil {
		return nil
	}
	select {
	case <-other.firstPollDone:
	case <-ctx.Done():
	}
	return other.transactions()
}

func indexOf(queue []proposal, hash common.Hash) int {
	return slices.IndexFunc(queue, func(p proposal) bool { return *p.tx().StatedHash == hash })
}

// lookUp finds the transaction behind a hash. The service is asked once in a poll until it has it.
func (walk *approvalWalk) lookUp(ctx context.Context, approved approval) (p proposal, found bool) {
	queue := walk.queueOf(ctx, approved.safe)
	if i := indexOf(queue, approved.hash); i >= 0 {
		walk.approved.Add(approved, queue[i])
	}
	p, found = walk.approved.Get(approved)
	if found {
		return p, true
	}
	if err, asked := walk.failedLookUps[approved]; asked {
		walk.err = cmp.Or(walk.err, err)
		return p, false
	}
	var item json.RawMessage
	if err := walk.service.get(ctx, "v2/multisig-transactions/"+approved.hash.Hex()+"/", nil, &item); err != nil {
		walk.failedLookUps[approved] = nil
		if !errors.Is(err, errNotFound) {
			walk.failedLookUps[approved] = err
			walk.err = cmp.Or(walk.err, err)
		}
		return p, false
	}
	p = readTransaction(item, walk.Network, approved.safe)
	if p.flaw != nil {
		_, err := walk.withoutFlawed([]proposal{p})
		walk.failedLookUps[approved] = err
		walk.err = cmp.Or(walk.err, err)
		return p, false
	}
	// The rules hold the fields to the hash that is approved, whichever the service names.
	p.tx().StatedHash = &approved.hash
	walk.approved.Add(approved, p)
	return p, true
}
