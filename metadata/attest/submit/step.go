package submit

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/verdict"
)

// Step is a transaction to send.
type Step struct {
	What        string      `json:"what"`
	Transaction Transaction `json:"transaction"`
	// Cast is a shell line that sends it. It is empty for the blob, which takes [Submission.SignedBlob].
	Cast        string      `json:"cast"`
	SigningHash common.Hash `json:"signingHash,omitzero"` // of the blob's transaction
}

// Transaction is unsigned, in the form of eth_sendTransaction.
type Transaction struct {
	ChainID hexutil.Uint64 `json:"chainId"`
	From    common.Address `json:"from"`
	To      common.Address `json:"to"`
	Data    hexutil.Bytes  `json:"data"`

	BlobHashes []common.Hash   `json:"blobVersionedHashes,omitempty"`
	Blobs      []hexutil.Bytes `json:"blobs,omitempty"`
}

// call gives both the calldata and the line for cast, so that the two cannot differ.
type call struct {
	what      string
	to        common.Address
	function  string
	arguments []argument
}

// argument's text is only digits and hex, which are safe in a shell.
type argument struct {
	kind, text string
	encoded    chain.Argument
}

func hashArgument(hash common.Hash) argument {
	return argument{kind: "bytes32", text: hash.Hex(), encoded: chain.HashWord(hash)}
}

func addressArgument(address common.Address) argument {
	return argument{kind: "address", text: address.Hex(), encoded: chain.AddressWord(address)}
}

func amountArgument(amount verdict.Amount) argument {
	return argument{kind: "uint256", text: amount.String(), encoded: chain.NumberWord(amount.Big())}
}

func hashesArgument(hashes []common.Hash) argument {
	texts := make([]string, len(hashes))
	encoded := chain.Dynamic(chain.NumberWord(big.NewInt(int64(len(hashes)))))
	for i, hash := range hashes {
		texts[i] = hash.Hex()
		encoded = append(encoded, hash[:]...)
	}
	return argument{kind: "bytes32[]", text: "'[" + strings.Join(texts, ",") + "]'", encoded: encoded}
}

func (c call) signature() string {
	var kinds []string
	for _, a := range c.arguments {
		kinds = append(kinds, a.kind)
	}
	return c.function + "(" + strings.Join(kinds, ",") + ")"
}

func (c call) data() []byte {
	var encoded []chain.Argument
	for _, a := range c.arguments {
		encoded = append(encoded, a.encoded)
	}
	return chain.Calldata(c.signature(), encoded...)
}

func (p *planner) addStep(c call) {
	words := []string{fmt.Sprintf("cast send --chain %d --from %s %s '%s'", p.state.Network.ID, p.From, c.to, c.signature())}
	for _, a := range c.arguments {
		words = append(words, a.text)
	}
	tx := Transaction{ChainID: hexutil.Uint64(p.state.Network.ID), From: p.From, To: c.to, Data: c.data()}
	p.plan.Steps = append(p.plan.Steps, Step{What: c.what, Transaction: tx, Cast: strings.Join(words, " ")})
}

func (p *planner) commitCall(commitment common.Hash) call {
	key := hashArgument(p.Target.CodeHash)
	if p.plan.Generation == kaisign.C {
		key = addressArgument(p.Target.Address)
	}
	commit := call{
		what:      "Commit",
		to:        p.plan.Registry,
		function:  "commitSpec",
		arguments: []argument{hashArgument(commitment), amountArgument(verdict.AmountOf(p.Target.ChainID)), key},
	}
	if p.isSponsored() {
		commit.to = p.Sponsor
		commit.function = "sponsoredCommit"
	}
	return commit
}

func (p *planner) revealCall() call {
	// There is no record, and so no nonce, while the calls are still being confirmed.
	var nonce common.Hash
	if p.record != nil {
		nonce = p.record.Nonce
	}
	arguments := []argument{
		hashArgument(p.plan.CommitmentID),
		hashArgument(p.plan.BlobHash),
		amountArgument(verdict.NewAmount(nonce.Big())),
		hashArgument(p.MetadataHash),
	}
	if p.isSponsored() {
		return call{what: "Reveal, with the sponsor's bond", to: p.Sponsor, function: "sponsoredReveal", arguments: arguments}
	}
	arguments = append(arguments, amountArgument(p.terms.bond))
	return call{what: "Reveal, and pay the bond", to: p.plan.Registry, function: "revealSpec", arguments: arguments}
}

func (p *planner) hasSparseTree() bool {
	return p.plan.Generation == kaisign.C || p.plan.Generation == kaisign.C0
}

func (p *planner) finalizeCall(siblings []common.Hash) call {
	arguments := []argument{hashArgument(p.plan.UID)}
	if p.hasSparseTree() {
		arguments = append(arguments, hashesArgument(siblings))
	}
	return call{what: "Finalise", to: p.plan.Registry, function: "finalize", arguments: arguments}
}
