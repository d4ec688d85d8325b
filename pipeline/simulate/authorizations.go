package simulate

import (
	"bytes"
	"cmp"
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/verdict"
)

// planAuthorizations returns a transaction's EIP-7702 authorisations as its run gets them. The node sees a run, and could submit
// one that the verdict stops. So ours go without a signature: the EVM passes over them, at their cost in gas, and they are applied here.
func (p *planner) planAuthorizations(ctx context.Context, walletNonce uint64) ([]types.SetCodeAuthorization, error) {
	var planned []types.SetCodeAuthorization
	nonces := map[common.Address]uint64{p.wallet: walletNonce}
	for _, authorization := range p.subject.AuthorizationList {
		isPublic := authorization.Signer != nil && (p.job.IsSeenSent() || !p.isOurs(*authorization.Signer))
		if isPublic {
			planned = append(planned, authorization.SetCode())
			continue
		}
		signer := *cmp.Or(authorization.Signer, &p.wallet)
		if _, isKnown := nonces[signer]; !isKnown {
			nonce, err := p.state.Nonce(ctx, signer)
			if err != nil {
				return nil, err
			}
			nonces[signer] = nonce
		}
		if p.applyAuthorization(signer, authorization, nonces[signer]) {
			nonces[signer]++
		}
		authorization.Signature = nil
		planned = append(planned, authorization.SetCode())
	}
	return planned, nil
}

// applyAuthorization gives an account a contract's code if the chain would, and reports whether it did.
func (p *planner) applyAuthorization(account common.Address, authorization verdict.Authorization, nonce uint64) bool {
	isForThisChain := authorization.ChainID == 0 || authorization.ChainID == p.subject.ChainID
	if authorization.Nonce != nonce || !isForThisChain {
		p.plan.note("the authorisation for %s was passed over: it is not for nonce %d on this chain", authorization.Address, nonce)
		return false
	}
	code := chain.CodeOfDelegation(authorization.Address)
	p.plan.override(account, func(o *chain.Override) { o.Code = &code })
	p.plan.note("the authorisation for %s was taken as signed", authorization.Address)
	return true
}

// replacesCodeUnsigned reports whether an operation would change its account's code by an authorisation that its hash leaves out.
// Whoever submits it could drop that, and have the code that is there now carry out the call.
func (p *planner) replacesCodeUnsigned(op userop.Op) bool {
	factory, _ := op.Factory()
	// The hash stays the same with the delegate spelt out as the factory. Version 0.8 refuses that spelling, but 0.9 passes over it.
	isInHash := factory == userop.Marker7702 && op.Version == userop.V08
	return !isInHash && p.changesCode(op)
}

// changesCode reports whether an operation that is yet to be sent names another delegate than its account has.
func (p *planner) changesCode(op userop.Op) bool {
	if op.Authorization == nil || len(p.sender.Code) == 0 || p.job.IsSeenSent() {
		return false
	}
	return !bytes.Equal(p.sender.Code, chain.CodeOfDelegation(op.Authorization.Address))
}

// setsUpDelegate reports whether an operation's init code is a call to its own account, and not to a factory.
// The hash has the delegate in the place of the marker, so a signature on either spelling is good for the marker.
func (p *planner) setsUpDelegate(op userop.Op) bool {
	factory, _ := op.Factory()
	delegate, isDelegated := types.ParseDelegation(p.sender.Code)
	return factory == userop.Marker7702 || hashesDelegate(op) && isDelegated && factory == delegate
}

func hashesDelegate(op userop.Op) bool { return op.Version == userop.V08 || op.Version == userop.V09 }
