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
func (j judgedVerdict) transaction() *transaction {
	if tx := j.Subject.Tx; tx != nil {
		return &transaction{To: tx.To, Data: tx.Data.String(), ChainID: j.ChainID, Value: tx.Value}
	}
	return nil
}

// transactionWithFunction is transaction, with the function that it calls.
func (j judgedVerdict) transactionWithFunction() *transaction {
	tx := j.transaction()
	if tx == nil {
		return nil
	}
	root := j.root()
	tx.Selector = selectorOf(root)
	tx.FunctionName = nameOf(root)
	return tx
}

// root is the request's one call, or else stands for all of them.
func (j judgedVerdict) root() verdict.Call {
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
		all = append(all, call)
		all = append(all, flatten(call.Calls)...)
	}
	return all
}

func isUndecoded(call verdict.Call) bool { return call.Trust == verdict.TrustNone }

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
func (j judgedVerdict) fileFor(call verdict.Call) verdict.Descriptor {
	for _, descriptor := range j.Evidence.Descriptors {
		isFile := descriptor.Attestation.Status != ""
		fitsContract := call.To == nil || *call.To == descriptor.Contract
		if isFile && fitsContract && descriptor.Trust == call.Trust {
			return descriptor
		}
	}
	return verdict.Descriptor{}
}

// sourceOfCall counts our own descriptors as local metadata, which KaiSign has no other word for.
func (j judgedVerdict) sourceOfCall(call verdict.Call) metadataSource {
	if file := j.fileFor(call); file.ID != "" || isUndecoded(call) {
		return sourceOf(file)
	}
	return sourceLocal
}

type contract struct {
	Address     common.Address `json:"address"`
	ChainID     uint64         `json:"chainId"`
	Calls       int            `json:"calls"`
	Decoded     bool           `json:"decoded"`
	Attestation metadataSource `json:"attestation"`
}

func (j judgedVerdict) contracts() (list []contract) {
	for _, call := range flatten(j.Calls) {
		if call.To == nil || call.Function == "" {
			continue
		}
		i := slices.IndexFunc(list, func(c contract) bool { return c.Address == *call.To })
		if i < 0 {
			i = len(list)
			list = append(list, contract{Address: *call.To, ChainID: j.ChainID, Decoded: true, Attestation: j.attestationOf(call)})
		}
		list[i].Calls++
		if isUndecoded(call) {
			list[i].Decoded = false
		}
	}
	return list
}

// attestationOf is sourceOfCall in the slightly different words that KaiSign uses in its list of contracts.
func (j judgedVerdict) attestationOf(call verdict.Call) metadataSource {
	if j.fileFor(call).Attestation.Status == verdict.Revoked {
		return sourceRevoked
	}
	source := j.sourceOfCall(call)
	if source == sourceUnverified || source == sourceMismatch {
		return sourceNone
	}
	return source
}

type signing struct {
	Verdict           verdict.Decision `json:"verdict"`
	Reason            string           `json:"reason"`
	DecodedCalls      int              `json:"decodedCalls"`
	TotalCalls        int              `json:"totalCalls"`
	AttestedContracts int              `json:"attestedContracts"`
	TotalContracts    int              `json:"totalContracts"`
}

func (j judgedVerdict) signing() signing {
	calls := flatten(j.Calls)
	contracts := j.contracts()
	result := signing{
		Verdict:        j.Decision,
		Reason:         cmp.Or(strings.Join(j.blockingCodes(), ", "), "nothing was found"),
		TotalCalls:     len(calls),
		TotalContracts: len(contracts),
	}
	for _, call := range calls {
		if !isUndecoded(call) {
			result.DecodedCalls++
		}
	}
	for _, called := range contracts {
		if called.Attestation == sourceLeafVerified {
			result.AttestedContracts++
		}
	}
	return result
}

// blockingCodes lists, once each, the codes of the findings that are more than notes.
func (j judgedVerdict) blockingCodes() []string {
	var codes []string
	for _, finding := range j.Objections() {
		if !slices.Contains(codes, finding.Code) {
			codes = append(codes, finding.Code)
		}
	}
	return codes
}

func (j judgedVerdict) blockingMessages() []string {
	var messages []string
	for _, finding := range j.Objections() {
		messages = append(messages, finding.Message)
	}
	return messages
}
