package decode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/outline"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxFigures bounds what is stored of a review. A request with more has no outline, so its retry must be the same in every byte.
const maxFigures = 4096

// outliner takes out of a subject what a retry may change. It starts from the whole subject, so anything that it does not know stays in.
type outliner struct {
	amounts vocabulary
	words   words

	figures []outline.Figure
	// parts are what the shape has beside the subject: where each figure was, and the members of typed data.
	parts []string
}

// outline returns the outline of the request that has been read, or nil if it is too large.
func (d *decoder) outline() (*outline.Outline, error) {
	amounts := d.amountNames()
	o := &outliner{amounts: amounts, words: d.changeableWords(amounts)}
	subject := o.blanked(d.Job.Subject)
	if subject.TypedData != nil {
		data, err := abi.ParseTypedData(subject.TypedData)
		if err != nil {
			return nil, err
		}
		isOurs := d.Meaning.Typed != nil && d.Meaning.Typed.Known && d.Meaning.Readings[0].Stated
		o.addTypedData(data, subject.Kind, isOurs)
		if d.hasTermsInNonce(data) {
			o.addMember(data.Message.Field("nonce"), "nonce", nil)
		}
		subject.TypedData = nil
	}
	// All of a seller's payments at one price sign the same but for the nonce, so only this tells two purchases apart.
	if bought := d.Job.X402; bought != nil {
		o.parts = append(o.parts, bought.URL, cmp.Or(bought.Purchase, bought.URLHash.Hex()))
	}
	figures := slices.Concat(o.figures, tradeFigures(d.Meaning))
	if len(figures) > maxFigures {
		return nil, nil
	}
	shape, err := json.Marshal([]any{subject, o.parts})
	return &outline.Outline{Shape: crypto.Keccak256Hash(shape), Figures: figures}, err
}

// hasTermsInNonce reports whether a message's nonce may say who is paid in the end. A contract that collects
// for others, as x402's collectors do, has the payer sign the hash of its terms there.
func (d *decoder) hasTermsInNonce(data *abi.TypedData) bool {
	hidesPayees := func(party common.Address) bool { return d.Network.Can(party, chain.HidePayees) }
	paysCollector := slices.ContainsFunc(d.Meaning.Transfers, func(t verdict.Transfer) bool { return hidesPayees(t.To) })
	permitsCollector := slices.ContainsFunc(d.Meaning.Grants, func(grant job.Grant) bool { return hidesPayees(grant.Spender) })
	// Only its recipient can submit this type, which is what lets any contract hold the nonce to its terms.
	return paysCollector || permitsCollector || data.PrimaryType == "ReceiveWithAuthorization"
}

// blanked returns a copy of a subject without its nonces, fees and figures.
func (o *outliner) blanked(s verdict.Subject) verdict.Subject {
	if s.Tx != nil {
		// Gas and fees are left to the rules, and an access list changes nothing else.
		tx := &verdict.Tx{BatchCall: o.blankedCall(s.BatchCall), BlobHashes: s.BlobHashes}
		for _, authorization := range s.AuthorizationList {
			tx.AuthorizationList = append(tx.AuthorizationList, *blankedAuthorization(&authorization, s.From))
		}
		s.Tx = tx
	}
	s.CallOptions = nil
	s.Calls = slices.Clone(s.Calls)
	for i, call := range s.Calls {
		s.Calls[i] = o.blankedCall(call)
	}
	s.Authorization = blankedAuthorization(s.Authorization, s.From)
	if op := s.UserOperation; op != nil {
		// A paymaster signs each attempt anew, so only its address counts.
		paymaster := op.PaymasterAndData[:min(len(op.PaymasterAndData), common.AddressLength)]
		s.UserOperation = &verdict.UserOperation{
			EntryPoint: op.EntryPoint, Sender: op.Sender, InitCode: op.InitCode, CallData: o.blankedData(op.CallData),
			PaymasterAndData: paymaster, Authorization: blankedAuthorization(op.Authorization, &op.Sender),
		}
	}
	if s.SafeTx != nil {
		tx := *s.SafeTx
		call := o.blankedCall(verdict.BatchCall{Value: tx.Value, Data: tx.Data})
		tx.Value = call.Value
		tx.Data = call.Data
		tx.Nonce = verdict.Amount{}
		tx.StatedHash = nil
		s.SafeTx = &tx
	}
	return s
}

func blankedAuthorization(a *verdict.Authorization, wallet *common.Address) *verdict.Authorization {
	if a == nil {
		return nil
	}
	return &verdict.Authorization{ChainID: a.ChainID, Address: a.Address, Signer: cmp.Or(a.Signer, wallet)}
}

func (o *outliner) blankedCall(call verdict.BatchCall) verdict.BatchCall {
	if kind := o.amounts["value"]; kind != "" {
		o.addFigure("value", kind, call.Value)
		call.Value = verdict.Amount{}
	}
	call.Data = o.blankedData(call.Data)
	return call
}

func (o *outliner) blankedData(data []byte) []byte {
	o.parts = append(o.parts, "data")
	blanked := slices.Clone(data)
	for i := range data {
		changeable, isFound := o.words[&data[i]]
		if isFound {
			size := len(changeable.bytes)
			clear(blanked[i : i+size])
			o.addFigure(fmt.Sprint(size, " bytes at ", i), changeable.kind, amountOf(changeable.bytes))
		}
	}
	return blanked
}

func (o *outliner) addFigure(place string, kind outline.Kind, value verdict.Amount) {
	o.parts = append(o.parts, fmt.Sprint(kind, " as ", place))
	if kind != free {
		o.figures = append(o.figures, outline.Figure{Kind: kind, Value: value})
	}
}

// addTypedData adds a message. Of one that is a Safe transaction or a user operation, the subject has all but the domain and the times.
func (o *outliner) addTypedData(data *abi.TypedData, kind verdict.Kind, isOurs bool) {
	o.parts = append(o.parts, data.DomainSeparator().Hex(), data.EncodedType)
	for i, member := range data.Message.Items() {
		name := nameOfItem(data.Message, i, "")
		// Permit2 lists its own amounts under these names. Those in any other struct, such as a witness, mean what its spender likes.
		isOwnTerm := member.Len() == 0 || name == "permitted" || name == "details"
		switch {
		case kind != verdict.TypedData && messageNames[name] == "":
			continue
		case isOurs && isOwnTerm:
			o.addMember(member, name, messageNames.with(builtInNames).with(o.amounts))
		default:
			o.addMember(member, name, messageNames)
		}
	}
}

func (o *outliner) addMember(value abi.Value, name string, names vocabulary) {
	if kind := names.kindOf(name, value); kind != "" {
		o.addFigure(name, kind, amountOf(value.Bytes()))
		return
	}
	o.parts = append(o.parts, fmt.Sprintf("%d items, %x", value.Len(), value.Bytes()))
	for i, item := range value.Items() {
		o.addMember(item, nameOfItem(value, i, name), names)
	}
}
