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

func hash(h common.Hash) argument { return argument{"bytes32", h.Hex(), chain.HashWord(h)} }

func address(a common.Address) argument { return argument{"address", a.Hex(), chain.AddressWord(a)} }

func amount(n verdict.Amount) argument {
	return argument{"uint256", n.String(), chain.NumberWord(n.Big())}
}

func hashes(list []common.Hash) argument {
	texts, encoded := make([]string, len(list)), chain.Dynamic(chain.NumberWord(big.NewInt(int64(len(list)))))
	for i, h := range list {
		texts[i], encoded = h.Hex(), append(encoded, h[:]...)
	}
	return argument{"bytes32[]", "'[" + strings.Join(texts, ",") + "]'", encoded}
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

func (r *run) add(c call) {
	words := []string{fmt.Sprintf("cast send --chain %d --from %s %s '%s'", r.state.Network.ID, r.From, c.to, c.signature())}
	for _, a := range c.arguments {
		words = append(words, a.text)
	}
	tx := Transaction{ChainID: hexutil.Uint64(r.state.Network.ID), From: r.From, To: c.to, Data: c.data()}
	r.plan.Steps = append(r.plan.Steps, Step{What: c.what, Transaction: tx, Cast: strings.Join(words, " ")})
}

func (r *run) commitCall(commitment common.Hash) call {
	key := hash(r.Target.CodeHash)
	if r.plan.Generation == kaisign.C {
		key = address(r.Target.Address)
	}
	c := call{"Commit", r.plan.Registry, "commitSpec", []argument{hash(commitment), amount(verdict.AmountOf(r.Target.ChainID)), key}}
	if r.sponsored() {
		c.to, c.function = r.Sponsor, "sponsoredCommit"
	}
	return c
}

func (r *run) revealCall() call {
	var nonce common.Hash // there is none yet while the calls are being confirmed
	if r.record != nil {
		nonce = r.record.Nonce
	}
	arguments := []argument{hash(r.plan.CommitmentID), hash(r.plan.BlobHash), amount(verdict.NewAmount(nonce.Big())), hash(r.MetadataHash)}
	if r.sponsored() {
		return call{"Reveal, with the sponsor's bond", r.Sponsor, "sponsoredReveal", arguments}
	}
	return call{"Reveal, and pay the bond", r.plan.Registry, "revealSpec", append(arguments, amount(r.terms.bond))}
}

func (r *run) sparse() bool { return r.plan.Generation == kaisign.C || r.plan.Generation == kaisign.C0 }

func (r *run) finalizeCall(siblings []common.Hash) call {
	c := call{"Finalise", r.plan.Registry, "finalize", []argument{hash(r.plan.UID)}}
	if r.sparse() {
		c.arguments = append(c.arguments, hashes(siblings))
	}
	return c
}
