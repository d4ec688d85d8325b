package verdict

import (
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// The names that stand for an asset in the budgets that are not about one.
const (
	DollarsAsset = "usd"
	FeesAsset    = "fees"
)

// Budgets is the answer to what wallets may still spend.
type Budgets struct {
	Items []Budget `json:"items"`
}

// Budget is one limit of one wallet, and how much of it is taken. A request must fit every budget that it touches.
// Its amounts are in whole tokens or in dollars.
type Budget struct {
	Wallet     common.Address `json:"wallet"`
	WalletName string         `json:"walletName,omitempty"`
	// ChainID and Chain, its name, are not set for a limit in dollars, which covers all chains.
	ChainID uint64 `json:"chainId,omitzero"`
	Chain   string `json:"chain,omitempty"`
	// Asset is "native", a token's address, DollarsAsset or FeesAsset.
	Asset string `json:"asset"`
	// Unit is what the amounts count, such as USDC.
	Unit   string    `json:"unit"`
	Kind   LimitKind `json:"kind"`
	Period Period    `json:"period"`

	Limit    DecimalAmount `json:"limit"`
	Spent    DecimalAmount `json:"spent"`
	Reserved DecimalAmount `json:"reserved"`
	// Left is the most that a further request can take of the limit.
	Left DecimalAmount `json:"left"`
	// FreesAt is when Left next grows, as spending stops counting. It is zero if that is not known.
	FreesAt time.Time `json:"freesAt,omitzero"`

	// PerRequest is the most that one request may take, however much is left.
	PerRequest DecimalAmount `json:"perRequest,omitempty"`
	// HardCap is the most in a day that even the operator can approve.
	HardCap DecimalAmount `json:"hardCap,omitempty"`
	// OnlyNoted is set if the policy has made a note of going over Limit, so that it stops nothing.
	OnlyNoted bool `json:"onlyNoted,omitzero"`
	// Estimated is set for a default budget if the node did not give the balance, so that the last one known stands in.
	Estimated bool `json:"estimated,omitzero"`
}

// Notes puts into words what the amounts do not say.
func (b Budget) Notes() []string {
	var notes []string
	if b.Kind == DefaultLimit {
		notes = append(notes, "the default budget")
	}
	if b.Estimated {
		notes = append(notes, "estimated, as the balance could not be read")
	}
	if b.PerRequest != "" && b.PerRequest != b.Limit {
		notes = append(notes, "at most "+string(b.PerRequest)+" at once")
	}
	if b.HardCap != "" {
		notes = append(notes, "hard cap "+string(b.HardCap))
	}
	if b.OnlyNoted {
		notes = append(notes, "going over it is only a note")
	}
	return notes
}
