package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store/ledger"
	"github.com/clearwatch/clearwatch/verdict"
)

// Sending says which authorisation the job uses. The caller adds the terms.
func (c *Case) Sending() ledger.Sending {
	sending := ledger.Sending{ChainID: c.in.Subject.ChainID, Digest: c.used.digest, Late: c.isLate, Matches: c.matches}
	sending.Twins = c.twins
	sending.HiddenUses = c.hiddenUses
	// An EIP-7702 authorisation that is sent by itself does not use up the request that it came with.
	if c.used.exists() && !slices.Contains(c.used.Delegations, c.used.digest) {
		sending.VerdictID = c.used.ID
	}
	return sending
}

// Outcome says which nonces a mined job used, and which authorisations it carried out. The caller adds what it spent.
func (c *Case) Outcome() ledger.Outcome {
	mined := c.in.Mined()
	outcome := ledger.Outcome{
		ChainID:           c.in.Subject.ChainID,
		Name:              c.in.Sent.Hash.Hex() + c.name,
		MinedTx:           ledger.MinedTx{TxHash: c.in.Sent.Hash, Block: blockOf(mined)},
		Nonces:            c.ownNonces(),
		Verdicts:          slices.Clone(c.carried),
		Digests:           c.digests(),
		Failed:            c.hasFailed(),
		SharesTransaction: mined.Tangled,
		MayWrapRequest:    c.mayWrapRequest(),
		Unread:            c.in.Simulation == nil && mined.Receipt.Status != 0,
	}
	if id := c.Sending().VerdictID; id != "" {
		outcome.Verdicts = append(outcome.Verdicts, id)
	}
	// With no effects there are no accounts here. The signatures in it are then left to the chain's own word.
	for _, account := range c.in.Run().Accounts {
		if !slices.Contains(mined.Apart, account.Account) {
			c.addSignaturesOf(account.Account, &outcome)
		}
	}
	for _, nonce := range c.in.Run().UsedNonces {
		if !slices.Contains(mined.Apart, nonce.Account) {
			outcome.Nonces = append(outcome.Nonces, nonce)
		}
	}
	return outcome
}

// mayWrapRequest reports whether the job is a key's call to itself that no verdict names, and whose calls were not read.
// The key need not have code before the block, since it can gain and lose a delegate within one.
func (c *Case) mayWrapRequest() bool {
	subject := c.in.Subject
	if subject.Kind != verdict.Transaction || subject.Concerns != nil || subject.To == nil {
		return false
	}
	callsItself := *subject.To == *c.in.Wallet() && len(subject.Data) > 0
	return callsItself && len(c.in.Meaning.Unwrapped) == 0 && !c.used.exists()
}

func blockOf(mined *job.Mined) verdict.BlockRef {
	return verdict.BlockRef{Number: uint64(mined.Block.Number), Hash: mined.Block.Hash}
}

// addSignaturesOf adds the Safe transactions and the payments of an account that the logs show to be used or cancelled.
func (c *Case) addSignaturesOf(account common.Address, outcome *ledger.Outcome) {
	mined := c.in.Mined()
	outcome.Digests = append(outcome.Digests, mined.Executions(account)...)
	outcome.Nonces = append(outcome.Nonces, mined.Cancellations(account)...)
	if c.in.Subject.Kind == verdict.UserOp {
		// An operation books only its own logs, so a payment elsewhere in its bundle must stay reserved until that is booked too.
		return
	}
	for _, nonce := range mined.Payments(account) {
		outcome.Nonces = append(outcome.Nonces, nonce)
		for authorisation := range c.book.ByNonce(outcome.ChainID, nonce) {
			outcome.Verdicts = append(outcome.Verdicts, authorisation.ID)
		}
	}
}

// hasFailed reports whether what the job books did not happen. In a tangled transaction, a failure may be another signature's.
func (c *Case) hasFailed() bool {
	mined := c.in.Mined()
	if mined.Receipt.Status == 0 {
		return true
	}
	// The status alone speaks for the calls that a wallet sends itself.
	isSender := c.in.Subject.Kind == verdict.Transaction && c.in.Subject.Concerns == nil
	if mined.Tangled || isSender && c.in.Meaning.ActsBesideSafes || c.in.Run().Failed == "" {
		return false
	}
	// A signature that went through may have called another's Safe, or a module, and the failure is then that one's.
	wentThrough := func(account verdict.AccountChanges) bool { return mined.HasSucceeded(account.Account) }
	return !slices.ContainsFunc(c.in.Run().Accounts, wentThrough)
}

// ownNonces returns the nonces that the subject itself is known to have used.
// That of a Safe or a smart account is used only if its own log says so.
func (c *Case) ownNonces() []chain.Nonce {
	var nonces []chain.Nonce
	executions := c.in.Mined().Executions(*c.in.Wallet())
	isExecuted := func(subject verdict.Subject, digest common.Hash) bool {
		return subject.Kind == verdict.SafeExecution && slices.Contains(executions, digest)
	}
	nonce := c.in.Nonce()
	switch {
	case c.in.Subject.Kind == verdict.Transaction && nonce != nil, isExecuted(c.in.Subject, c.in.Digest):
		nonces = append(nonces, *nonce)
	case c.Cover != nil && isExecuted(c.Cover.Subject, c.Cover.Digest):
		nonces = append(nonces, *request.Nonce(c.Cover.Subject))
	}
	for _, op := range c.in.OwnOperations(c.in.Network) {
		nonces = append(nonces, op.Nonce)
	}
	return nonces
}
