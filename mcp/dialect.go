package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// This file says what a verdict holds in the words of KaiSign's tools.

type transaction struct {
	To      *common.Address `json:"to"`
	Data    string          `json:"data"`
	ChainID uint64          `json:"chainId"`
	Value   verdict.Amount  `json:"value"`

	Selector     string `json:"selector,omitempty"`
	FunctionName string `json:"functionName,omitempty"`
}

// transaction is nil for any other kind of request.
func (j judged) transaction() *transaction {
	if tx := j.Subject.Tx; tx != nil {
		return &transaction{To: tx.To, Data: tx.Data.String(), ChainID: j.ChainID, Value: tx.Value}
	}
	return nil
}

// named is transaction, with the function that it calls.
func (j judged) named() *transaction {
	tx := j.transaction()
	if tx != nil {
		tx.Selector, tx.FunctionName = selectorOf(j.root()), nameOf(j.root())
	}
	return tx
}

// root is the request's one call, or else stands for all of them.
func (j judged) root() verdict.Call {
	if len(j.Calls) == 1 {
		return j.Calls[0]
	}
	root := verdict.Call{Intent: fmt.Sprint(len(j.Calls), " steps"), Calls: j.Calls, Trust: verdict.TrustBuiltin}
	if len(j.Calls) == 0 {
		root.Trust = verdict.TrustNone
	}
	return root
}

// flatten lists calls, each before those inside it.
func flatten(calls []verdict.Call) (all []verdict.Call) {
	for _, call := range calls {
		all = append(append(all, call), flatten(call.Calls)...)
	}
	return all
}

func isUnread(call verdict.Call) bool { return call.Trust == verdict.TrustNone }

func nameOf(call verdict.Call) string {
	if name, _, _ := strings.Cut(call.Function, "("); !strings.HasPrefix(name, "0x") {
		return name
	}
	return ""
}

func selectorOf(call verdict.Call) string {
	switch {
	case strings.HasPrefix(call.Function, "0x"):
		return call.Function
	case strings.HasSuffix(call.Function, ")"):
		return hexutil.Encode(chain.Selector(call.Function))
	}
	return ""
}

// fileFor returns the descriptor file that a call is shown by, if any.
func (j judged) fileFor(call verdict.Call) verdict.Descriptor {
	for _, d := range j.Evidence.Descriptors {
		if d.Attestation.Status != "" && d.Trust == call.Trust && (call.To == nil || *call.To == d.Contract) {
			return d
		}
	}
	return verdict.Descriptor{}
}

// sourceOfCall counts our own descriptors as local metadata, which KaiSign has no other word for.
func (j judged) sourceOfCall(call verdict.Call) string {
	if file := j.fileFor(call); file.ID != "" || isUnread(call) {
		return sourceOf(file)
	}
	return "local-metadata"
}

type contract struct {
	Address     common.Address `json:"address"`
	ChainID     uint64         `json:"chainId"`
	Calls       int            `json:"calls"`
	Decoded     bool           `json:"decoded"`
	Attestation string         `json:"attestation"`
}

func (j judged) contracts() (list []contract) {
	for _, call := range flatten(j.Calls) {
		if call.To == nil || call.Function == "" {
			continue
		}
		i := slices.IndexFunc(list, func(c contract) bool { return c.Address == *call.To })
		if i < 0 {
			standing := j.sourceOfCall(call)
			switch {
			case j.fileFor(call).Attestation.Status == verdict.Revoked:
				standing = "revoked"
			case standing == "unverified" || standing == "mismatch":
				standing = "none"
			}
			i, list = len(list), append(list, contract{*call.To, j.ChainID, 0, true, standing})
		}
		list[i].Calls, list[i].Decoded = list[i].Calls+1, list[i].Decoded && !isUnread(call)
	}
	return list
}

type signing struct {
	Verdict           verdict.Decision `json:"verdict"`
	Reason            string           `json:"reason"`
	DecodedCalls      int              `json:"decodedCalls"`
	TotalCalls        int              `json:"totalCalls"`
	AttestedContracts int              `json:"attestedContracts"`
	TotalContracts    int              `json:"totalContracts"`
}

func (j judged) signing() signing {
	var codes []string
	for _, f := range j.Findings {
		if f.Severity != verdict.SeverityNote && !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	calls, contracts := flatten(j.Calls), j.contracts()
	s := signing{Verdict: j.Decision, Reason: cmp.Or(strings.Join(codes, ", "), "nothing was found"), TotalCalls: len(calls), TotalContracts: len(contracts)}
	s.DecodedCalls = len(slices.DeleteFunc(calls, isUnread))
	s.AttestedContracts = len(slices.DeleteFunc(contracts, func(c contract) bool { return c.Attestation != "leaf-verified" }))
	return s
}

// gist is what all of KaiSign's answers on a transaction share.
type gist struct {
	Intent           string     `json:"intent"`
	AggregatedIntent string     `json:"aggregatedIntent"`
	FunctionName     string     `json:"functionName"`
	NestedIntents    []string   `json:"nestedIntents"`
	Warnings         []string   `json:"warnings"`
	Contracts        []contract `json:"contracts"`
	FullyDecoded     bool       `json:"fullyDecoded"`
	NeedsReview      bool       `json:"requiresHumanReview"`
	MaySign          bool       `json:"safeToAutonomouslySign"`
	Verification     standing   `json:"verification"`
}

type standing struct {
	Verified       bool        `json:"verified"`
	Source         string      `json:"source"`
	Details        string      `json:"details,omitempty"`
	UID            common.Hash `json:"uid,omitzero"`
	AttestationUID common.Hash `json:"attestationUid,omitzero"`
	MetadataHash   common.Hash `json:"metadataHash,omitzero"`
	Index          uint64      `json:"idx,omitzero"`
	Revoked        bool        `json:"revoked,omitzero"`
}

func (j judged) gist() gist {
	root := j.root()
	a := j.fileFor(root).Attestation
	g := gist{
		Intent: root.Intent, AggregatedIntent: j.Summary, FunctionName: nameOf(root), Contracts: j.contracts(),
		FullyDecoded: len(j.Calls) > 0 && !slices.ContainsFunc(flatten(j.Calls), isUnread), NeedsReview: j.Decision != verdict.Safe, MaySign: j.live,
		Verification: standing{j.Verified, j.sourceOfCall(root), a.Detail, a.UID, a.UID, a.Hash, a.Index, a.Status == verdict.Revoked},
	}
	for _, call := range flatten(root.Calls) {
		g.NestedIntents = append(g.NestedIntents, call.Intent)
	}
	for _, f := range j.Findings {
		if f.Severity != verdict.SeverityNote {
			g.Warnings = append(g.Warnings, f.Message)
		}
	}
	return g
}

// prompt is the gist, with a text to show to a person.
type prompt struct {
	DisplayText string `json:"displayText"`
	Badge       string `json:"verificationBadge"`
	Verified    bool   `json:"verified"`
	gist
}

func (j judged) prompt() prompt {
	p := prompt{Badge: "⚠ Unverified", Verified: j.Verified, gist: j.gist()}
	if j.Verified {
		p.Badge = "✓ Verified"
	} else if p.FullyDecoded && p.Verification.Source == "local-metadata" {
		p.Badge = "⚠ Local Metadata"
	}
	lines := []string{strings.ToUpper(string(j.Decision)) + ": " + j.Summary}
	for _, change := range j.Effects.Assets {
		if change.Delta.Sign() < 0 {
			lines = append(lines, "Leaves the wallet: "+change.Quantity(change.Delta.Abs()))
		} else {
			lines = append(lines, "Arrives: "+change.Quantity(change.Delta))
		}
	}
	p.DisplayText = strings.Join(append(lines, p.Warnings...), "\n")
	return p
}
