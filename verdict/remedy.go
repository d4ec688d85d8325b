package verdict

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

// Remedy names what the operator can do about a finding. It is a key and not a sentence, because agents read signed
// verdicts too, and one that reads how to change the policy may try to. The operator's interfaces put it into words.
type Remedy struct {
	Kind RemedyKind `json:"kind"`
	// Value completes the words of the kinds that say so. For a kind that trusts addresses, it has them, with spaces between.
	Value string `json:"value,omitempty"`
}

// RemedyKind is one thing that the operator can do.
type RemedyKind string

// The kinds of remedy. Their words say what each is.
const (
	AddProtocol   RemedyKind = "add-protocol"
	AddWallet     RemedyKind = "add-wallet"
	ConfirmChange RemedyKind = "confirm-change"
	ConfirmIntent RemedyKind = "confirm-intent"
	ConfirmOwners RemedyKind = "confirm-with-owners"
	FeeBudget     RemedyKind = "fee-budget"
	ListChains    RemedyKind = "list-chains"
	MessageChain  RemedyKind = "message-chain"
	NameFork      RemedyKind = "name-fork" // Value is the chain's name
	PartyChain    RemedyKind = "party-chain"
	PassGuard     RemedyKind = "pass-guard"
	PriceToken    RemedyKind = "price-token"
	Proceed       RemedyKind = "proceed"
	Resume        RemedyKind = "resume"
	ResumeWallet  RemedyKind = "resume-wallet" // Value is the wallet's address
	SetLimits     RemedyKind = "set-limits"
	SyncMetadata  RemedyKind = "sync-metadata"
	TokenFee      RemedyKind = "token-fee"
	TrustContract RemedyKind = "trust-contract"
	TrustDelegate RemedyKind = "trust-delegate"
	TrustMessage  RemedyKind = "trust-message" // Value is the entry of trusted_messages
	TrustParty    RemedyKind = "trust-party"
	TrustPayee    RemedyKind = "trust-payee"
	UpgradeSafe   RemedyKind = "upgrade-safe"
	VetCode       RemedyKind = "vet-code"
)

var remedyWords = map[RemedyKind]string{
	AddProtocol:   "If the wallet should use it, add it to the wallet's protocols in the config.",
	AddWallet:     "If it is yours, add it to wallets or safes in the config.",
	ConfirmChange: "If the change is meant, approve this request, which accepts the change.",
	ConfirmIntent: "Allow it only if you meant that.",
	ConfirmOwners: "Confirm that with the other owners, by another channel.",
	FeeBudget:     "To allow more, raise per_day under policy.fees in the config.",
	ListChains:    "If the Safe is not on that chain, list only its own chains in the config.",
	MessageChain:  "If its service always names that chain, give chain_id in its entry of trusted_messages.",
	NameFork:      "Upgrade clearwatch, or name the rules in chains.{value}.fork.",
	PartyChain:    "If it is right, name that chain in the address's config entry.",
	PassGuard:     "If the guard only wants a further signature, you can approve the request.",
	PriceToken:    "Give the token a feed or a daily limit in the config.",
	Proceed:       "Approve this request, or let all requests pass again with clearwatch proceed.",
	Resume:        "To let requests pass again, run clearwatch resume.",
	ResumeWallet:  "To let its requests pass again, run clearwatch resume --wallet {value}.",
	SetLimits:     "To choose the budget yourself, set limits for the wallet in the config.",
	SyncMetadata:  "Run clearwatch metadata sync.",
	TokenFee:      "If that is a fee that you know of, list it in policy.token_fees.",
	TrustContract: "If you know the contract, add it to trusted in the config.",
	TrustDelegate: "If it is an account's code that you have vetted, add it to trusted in the config, with delegate: true.",
	TrustMessage:  "If no message of this type can move funds, add {value} to trusted_messages in the config.",
	TrustParty:    "If you know it, add it to trusted in the config.",
	TrustPayee:    "If you know who is paid, add them to trusted in the config.",
	UpgradeSafe:   "Upgrade the Safe to 1.3.0 or later.",
	VetCode:       "Allow it only if you have vetted that code.",
}

// Words puts the remedy into a sentence for the operator. Never show it to an agent. It is empty if there is no remedy.
func (r Remedy) Words() string { return strings.ReplaceAll(remedyWords[r.Kind], "{value}", r.Value) }

// approvalRemedies tell the operator to approve the request itself.
var approvalRemedies = []RemedyKind{ConfirmChange, ConfirmIntent, PassGuard, Proceed, VetCode}

// AsksForApproval reports whether the Words of a remedy make sense only while the request can be approved.
func AsksForApproval(words string) bool {
	return slices.ContainsFunc(approvalRemedies, func(kind RemedyKind) bool { return remedyWords[kind] == words })
}

// WithRemedy returns the finding with a remedy that needs no value.
func (f Finding) WithRemedy(kind RemedyKind) Finding {
	f.Remedy = Remedy{Kind: kind}
	return f
}

// WithTrustIn returns the finding with a remedy that trusts some addresses. A nil address is passed over.
func (f Finding) WithTrustIn(kind RemedyKind, parties ...*common.Address) Finding {
	var written []string
	for _, party := range parties {
		if party != nil && !slices.Contains(written, party.Hex()) {
			written = append(written, party.Hex())
		}
	}
	f.Remedy = Remedy{Kind: kind, Value: strings.Join(written, " ")}
	return f
}

// Parties returns the addresses that the remedy would trust.
func (r Remedy) Parties() []common.Address {
	if r.Kind != TrustContract && r.Kind != TrustParty && r.Kind != TrustPayee {
		return nil
	}
	var parties []common.Address
	for written := range strings.FieldsSeq(r.Value) {
		parties = append(parties, common.HexToAddress(written))
	}
	return parties
}

// WithoutRemedies returns a copy of findings for an answer to an agent.
func WithoutRemedies(findings []Finding) []Finding {
	plain := slices.Clone(findings)
	for i := range plain {
		plain[i].Remedy = Remedy{}
	}
	return plain
}
