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
	Domain, Type string
	Contract     *common.Address // nil if it names none
	ChainID      uint64          // that of its domain, or else of the request
	Wallet       *common.Address // nil if it is not known
}

// Fits reports whether the entry names a message.
func (t TrustedMessage) Fits(m Message) bool {
	return t.Type == m.Type &&
		(t.Domain == "" || t.Domain == m.Domain) &&
		(t.Contract == nil || m.Contract != nil && *t.Contract == *m.Contract) &&
		(t.ChainID == 0 || t.ChainID == m.ChainID) &&
		(len(t.Wallets) == 0 || m.Wallet != nil && slices.Contains(t.Wallets, *m.Wallet))
}
