package verdict

import "github.com/ethereum/go-ethereum/common"

// X402 is what a request says of the x402 purchase that it pays for. A quote is not signed,
// so all of it is the word of the seller, as the agent has passed it on.
type X402 struct {
	// URL is what was fetched, without its user, query and fragment, since those may hold a key.
	URL string `json:"url"`
	// URLHash is the Keccak-256 hash of the URL with its query. It tells two resources apart.
	URLHash common.Hash `json:"urlHash"`
	// Host is the URL's host in lower case, with its port unless that is 80 or 443.
	Host string `json:"host"`
	// Purchase is the agent's own name for what it buys, which is to be paid for once.
	Purchase string `json:"purchase,omitempty"`
	// Offers are the ways to pay that the quote accepts on EVM chains.
	Offers []Offer `json:"offers"`
}

// Offer is one entry of an x402 quote's "accepts".
type Offer struct {
	Scheme  Scheme         `json:"scheme"`
	Method  TransferMethod `json:"method"`
	ChainID uint64         `json:"chainId"`
	Asset   Asset          `json:"asset"`
	// Amount is the price in base units. For the scheme Upto it is the highest price.
	Amount            Amount         `json:"amount"`
	PayTo             common.Address `json:"payTo"`
	MaxTimeoutSeconds uint32         `json:"maxTimeoutSeconds"`
	// Facilitator is who may settle a payment of the scheme Upto.
	Facilitator common.Address `json:"facilitator,omitzero"`
	// Host is that of the resource which the quote says it is for. It is empty if the quote names none.
	Host string `json:"host,omitempty"`
}

// Scheme says how much of an x402 payment the seller takes. A quote may name others than these.
type Scheme string

// The schemes that clearwatch reads.
const (
	// Exact pays the amount that is signed.
	Exact Scheme = "exact"
	// Upto lets a facilitator settle once, for any amount up to the one that is signed.
	Upto Scheme = "upto"
)

// TransferMethod is the kind of signature with which a payment is made. A quote may name others than these.
type TransferMethod string

// The transfer methods that clearwatch reads.
const (
	ByEIP3009 TransferMethod = "eip3009"
	ByPermit2 TransferMethod = "permit2"
)
