package policy

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// TrustedMessage names typed data that may be signed although nothing says what it allows. A member that is empty fits any.
type TrustedMessage struct {
	Domain   string           `json:"domain,omitempty"`
	Type     string           `json:"type"`
	Contract *common.Address  `json:"contract,omitempty"`
	ChainID  uint64           `json:"chainId,omitzero"`
	Wallets  []common.Address `json:"wallets,omitempty"`
}

// Message is typed data, as far as an entry of trusted_messages looks at it.
type Message struct {
	Domain   string
	Type     string
	Contract *common.Address // nil if it names none
	ChainID  uint64          // the chain of its domain, or else that of the request
	Wallet   *common.Address // nil if it is not known
}

// Fits reports whether the entry names a message.
func (t TrustedMessage) Fits(message Message) bool {
	return t.Type == message.Type &&
		(t.Domain == "" || t.Domain == message.Domain) &&
		(t.ChainID == 0 || t.ChainID == message.ChainID) &&
		t.fitsContract(message.Contract) &&
		t.fitsWallet(message.Wallet)
}

func (t TrustedMessage) fitsContract(contract *common.Address) bool {
	if t.Contract == nil {
		return true
	}
	return contract != nil && *contract == *t.Contract
}

func (t TrustedMessage) fitsWallet(wallet *common.Address) bool {
	if len(t.Wallets) == 0 {
		return true
	}
	return wallet != nil && slices.Contains(t.Wallets, *wallet)
}
