package verdict

import (
	"time"

	"github.com/ethereum/go-ethereum/common"
)

// Alert tells the operator that something needs a look.
type Alert struct {
	ID        string          `json:"id"`
	CreatedAt time.Time       `json:"createdAt"`
	Code      string          `json:"code"`
	Severity  AlertSeverity   `json:"severity"`
	Message   string          `json:"message"`
	ChainID   uint64          `json:"chainId"`
	Wallet    *common.Address `json:"wallet,omitempty"`
	VerdictID string          `json:"verdictId,omitempty"`
}

// AlertSeverity says how soon an alert needs that look.
type AlertSeverity string

// The severities of an alert.
const (
	Warning  AlertSeverity = "warning"
	Critical AlertSeverity = "critical"
)
