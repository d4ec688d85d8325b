// Package verdict is the vocabulary that the rest of clearwatch shares: what is
// judged, what was found, and what was decided.
//
// The JSON form of these types is public and signed. A stored verdict is served
// as the bytes that were signed, never encoded again from these types, so
// adding a field cannot break an older proof.
package verdict

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Verdict is the signed answer to one request. It is never edited.
type Verdict struct {
	ID         string    `json:"id"`
	Seq        uint64    `json:"seq"`
	Prev       string    `json:"prev"` // the previous verdict's responseHash; empty for the first
	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt"`
	Supersedes string    `json:"supersedes,omitempty"` // the id of the verdict that this one settles

	Source  Source          `json:"source"`
	ChainID uint64          `json:"chainId"`
	Wallet  *common.Address `json:"wallet"` // nil when the sender is unknown
	Request
	Digest     common.Hash  `json:"digest"`
	SafeTxHash *common.Hash `json:"safeTxHash,omitempty"`

	Decision   Decision  `json:"decision"`
	Authorises bool      `json:"authorises"`
	Verified   bool      `json:"verified"` // every contract in it is shown in attested words
	Summary    string    `json:"summary"`
	Findings   []Finding `json:"findings"`
	Calls      []Call    `json:"calls"`
	Effects    Effects   `json:"effects"`
	Evidence   Evidence  `json:"evidence"`
	Proof      *Proof    `json:"proof,omitempty"`
}

// Lifetime is how long the state that a verdict read is taken to hold.
const Lifetime = 5 * time.Minute

// Has reports whether the verdict has a finding with the code.
func (v *Verdict) Has(code string) bool {
	return slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Code == code })
}

// Source says how a request reached the pipeline.
type Source string

// The sources.
const (
	Intent      Source = "intent"   // someone asks before signing, and waits
	FromSafe    Source = "safe"     // a Safe's queue
	FromMempool Source = "mempool"  // sent, and not yet seen in a block
	FromBlock   Source = "block"    // mined
	ByGate      Source = "gate"     // signed, and to be relayed
	Recheck     Source = "recheck"  // something that an open verdict relied on has changed
	ByOperator  Source = "operator" // an approval or a denial
)

// Sources lists every source.
var Sources = []Source{Intent, FromSafe, FromMempool, FromBlock, ByGate, Recheck, ByOperator}

// Asks reports whether someone waits for the verdict, and so whether it can authorise.
func (s Source) Asks() bool { return s == Intent || s == ByGate || s == ByOperator }

// Call is one decoded call, as a reader should see it.
type Call struct {
	To       *common.Address `json:"to"` // nil for a creation, or a signature that names no contract
	Delegate bool            `json:"delegatecall,omitzero"`
	Function string          `json:"function"` // a signature, a message's type, a bare selector, or empty
	Intent   string          `json:"intent"`
	Fields   []Field         `json:"fields"`
	Trust    Trust           `json:"trust"`
	Calls    []Call          `json:"calls"`
}

// Field is one labelled value of a call.
type Field struct {
	Label string `json:"label"`
	Value string `json:"value"`
	// These are set in a request's own calls, and not in those inside them.
	Path string `json:"path,omitempty"` // of the argument
	Raw  string `json:"raw,omitempty"`  // the argument as it is, if it is a single word
}

// Trust says where the description of a call came from.
type Trust string

// The levels of trust, best first.
const (
	TrustAttested Trust = "attested" // the very file that a registry or a trusted auditor attests
	TrustBuiltin  Trust = "builtin"  // ours, and bound to this very contract
	TrustStandard Trust = "standard" // ours, for an interface that the contract says it has
	TrustRegistry Trust = "registry" // from the public registry
	TrustLocal    Trust = "local"    // from the operator's folders
	TrustNone     Trust = "none"
)

// Rank orders the levels, worst first.
func (t Trust) Rank() int {
	return map[Trust]int{TrustLocal: 1, TrustRegistry: 1, TrustStandard: 2, TrustBuiltin: 3, TrustAttested: 4}[t]
}

// Evidence records what a verdict rests on.
type Evidence struct {
	Block       *BlockRef    `json:"block"`  // nil when no block could be read
	Engine      Engine       `json:"engine"` // what ran the simulation; empty when none ran
	Overrides   []string     `json:"overrides"`
	Accounts    []Account    `json:"accounts"`
	Descriptors []Descriptor `json:"descriptors"`
	PolicyHash  string       `json:"policyHash"`
	Version     string       `json:"version"`
}

// Engine is what found a verdict's effects.
type Engine string

// The engines.
const (
	// LocalEngine is geth's EVM, in this process.
	LocalEngine Engine = "local"
	// SimulateV1Engine and TraceCallEngine are the node's own methods, for code that only it can run.
	SimulateV1Engine Engine = "eth_simulateV1"
	TraceCallEngine  Engine = "debug_traceCall"
	// SignatureEngine runs nothing, and takes a signature to be used to the full.
	SignatureEngine Engine = "signature"
	// ReceiptEngine reads what a mined transaction did.
	ReceiptEngine Engine = "receipt"
)

// BlockRef names the one block whose state a verdict read.
type BlockRef struct {
	Number uint64      `json:"number"`
	Hash   common.Hash `json:"hash"`
}

// Proof is a KYA-OS proof: a compact JWS, and its claims in readable form.
type Proof struct {
	JWS  string    `json:"jws"`
	Meta ProofMeta `json:"meta"`
}

// ProofMeta holds every claim that KYA-OS lets a proof sign.
type ProofMeta struct {
	DID         string `json:"did"`
	KID         string `json:"kid"`
	Timestamp   int64  `json:"ts"`
	Nonce       string `json:"nonce"`
	Audience    string `json:"audience"`
	SessionID   string `json:"sessionId"`
	RequestHash string `json:"requestHash"`
	OptionalClaims
}

// OptionalClaims are signed under their own names, where present.
type OptionalClaims struct {
	ResponseHash          string `json:"responseHash,omitempty"`
	ScopeID               string `json:"scopeId,omitempty"`
	DelegationRef         string `json:"delegationRef,omitempty"`
	DelegationChainDigest string `json:"delegationChainDigest,omitempty"`
	ClientDID             string `json:"clientDid,omitempty"`
	Outcome               string `json:"outcome,omitempty"`
	Reason                string `json:"reason,omitempty"`
	Profile               string `json:"prf,omitempty"`
}
