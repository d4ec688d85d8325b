package request

import (
	"cmp"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Form is one kind of thing that a wallet can be asked to sign. It has all that the ledger and the watchers need to know of that kind.
type Form struct {
	// Wallet returns the account whose assets are at stake, or nil if it is unknown.
	Wallet func(verdict.Subject) *common.Address
	// Digest identifies what a verdict covers. For a signature it is the hash that gets signed.
	Digest func(verdict.Subject, Versions) (common.Hash, error)
	// Nonce returns the nonce that the subject names, or nil. It is nil for a form that has none.
	Nonce  func(verdict.Subject) *chain.Nonce
	Expiry Expiry

	// Calls returns what the wallet is to call. It is nil for a form that is only signed, and so cannot be run.
	Calls func(verdict.Subject) []verdict.BatchCall
	// Authorizations returns the EIP-7702 authorisations that it carries. It is nil for a form that has none.
	Authorizations func(verdict.Subject) []verdict.Authorization
	// IsCheckedByContract is set if a contract checks the signature. The digest then names the
	// wallet, and anyone can send calldata that looks like it, so only its success shows that it was signed.
	IsCheckedByContract bool
}

// Expiry says when an authorisation of a form runs out, if it is not used.
type Expiry int

// The kinds of expiry.
const (
	// WithSignature lasts until the nonce is used, or until the deadline that is signed, if there is one.
	WithSignature Expiry = iota
	// WithVerdict is for what the wallet sends itself, and must send while its verdict holds.
	WithVerdict
)

var forms = map[verdict.Kind]Form{
	verdict.Transaction: {
		Wallet:         signerOf,
		Digest:         transactionDigest,
		Nonce:          transactionNonce,
		Expiry:         WithVerdict,
		Calls:          func(s verdict.Subject) []verdict.BatchCall { return []verdict.BatchCall{s.BatchCall} },
		Authorizations: func(s verdict.Subject) []verdict.Authorization { return s.AuthorizationList },
	},
	verdict.Batch: {
		Wallet: signerOf,
		Digest: batchDigest,
		Expiry: WithVerdict,
		Calls:  func(s verdict.Subject) []verdict.BatchCall { return s.Calls },
	},
	verdict.UserOp: {
		Wallet:              func(s verdict.Subject) *common.Address { return &s.UserOperation.Sender },
		Digest:              operationDigest,
		Nonce:               operationNonce,
		Expiry:              WithSignature,
		Calls:               operationCalls,
		Authorizations:      operationAuthorizations,
		IsCheckedByContract: true,
	},
	verdict.SafeExecution: {
		Wallet:              func(s verdict.Subject) *common.Address { return &s.SafeTx.Safe },
		Digest:              safeDigest,
		Nonce:               safeNonce,
		Expiry:              WithSignature,
		Calls:               safeCalls,
		IsCheckedByContract: true,
	},
	// The nonce of typed data depends on its type, so the decode stage finds it.
	verdict.TypedData: {Wallet: signerOf, Digest: typedDataDigest, Expiry: WithSignature},
	verdict.Message:   {Wallet: signerOf, Digest: messageDigest, Expiry: WithSignature},
	verdict.RawHash:   {Wallet: signerOf, Digest: rawHashDigest, Expiry: WithSignature},
	verdict.Delegation: {
		Wallet:         signerOf,
		Digest:         delegationDigest,
		Expiry:         WithSignature,
		Authorizations: func(s verdict.Subject) []verdict.Authorization { return []verdict.Authorization{*s.Authorization} },
	},
}

// FormOf returns a subject's form. One of no known kind has no wallet and no digest, so it can never be safe.
func FormOf(subject verdict.Subject) Form {
	form, isKnown := forms[subject.Kind]
	if isKnown {
		return form
	}
	return Form{
		Wallet: func(verdict.Subject) *common.Address { return nil },
		Digest: func(verdict.Subject, Versions) (common.Hash, error) {
			return common.Hash{}, fmt.Errorf("%s is no form of request", verdict.Quote(string(subject.Kind)))
		},
	}
}

// Wallet returns the account whose assets a subject puts at stake, or nil if it is unknown.
func Wallet(subject verdict.Subject) *common.Address { return FormOf(subject).Wallet(subject) }

// Digest identifies what a verdict on a subject covers.
func Digest(subject verdict.Subject, versions Versions) (common.Hash, error) {
	return FormOf(subject).Digest(subject, versions)
}

// Nonce returns the nonce that a subject names, or nil. That of a transaction binds only a key.
func Nonce(subject verdict.Subject) *chain.Nonce {
	if nonce := FormOf(subject).Nonce; nonce != nil {
		return nonce(subject)
	}
	return nil
}

// Calls returns what a subject has its wallet call.
func Calls(subject verdict.Subject) []verdict.BatchCall {
	if calls := FormOf(subject).Calls; calls != nil {
		return calls(subject)
	}
	return nil
}

// Authorizations returns the EIP-7702 authorisations that a subject carries.
func Authorizations(subject verdict.Subject) []verdict.Authorization {
	if authorizations := FormOf(subject).Authorizations; authorizations != nil {
		return authorizations(subject)
	}
	return nil
}

// signerOf returns the key's own account. For someone else's transaction, it returns the watched address that it touched.
func signerOf(subject verdict.Subject) *common.Address { return cmp.Or(subject.Concerns, subject.From) }

func transactionNonce(subject verdict.Subject) *chain.Nonce {
	if subject.Concerns != nil || subject.From == nil || subject.Nonce == nil {
		return nil
	}
	return new(chain.NonceOfKey(*subject.From, *subject.Nonce))
}

func operationNonce(subject verdict.Subject) *chain.Nonce {
	op := subject.UserOperation
	return new(chain.NewNonce(chain.OperationNonce, op.Sender, op.EntryPoint, op.Nonce))
}

func operationCalls(subject verdict.Subject) []verdict.BatchCall {
	return []verdict.BatchCall{{To: &subject.UserOperation.Sender, Data: subject.UserOperation.CallData}}
}

func operationAuthorizations(subject verdict.Subject) []verdict.Authorization {
	if subject.UserOperation.Authorization == nil {
		return nil
	}
	return []verdict.Authorization{*subject.UserOperation.Authorization}
}

func safeNonce(subject verdict.Subject) *chain.Nonce {
	return new(chain.NonceOfSafe(subject.SafeTx.Safe, subject.SafeTx.Nonce))
}

func safeCalls(subject verdict.Subject) []verdict.BatchCall {
	return []verdict.BatchCall{{To: &subject.SafeTx.To, Value: subject.SafeTx.Value, Data: subject.SafeTx.Data}}
}
