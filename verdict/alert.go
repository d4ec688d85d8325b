package verdict

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/google/uuid"
)

// Alert tells the operator that something needs a look.
type Alert struct {
	ID        string        `json:"id"`
	CreatedAt time.Time     `json:"createdAt"`
	Code      AlertCode     `json:"code"`
	Severity  AlertSeverity `json:"severity"`
	Message   string        `json:"message"`
	// Remedy says what the operator can do in the config or with a command. Agents are not shown it.
	Remedy    string          `json:"remedy,omitempty"`
	ChainID   uint64          `json:"chainId"`
	Wallet    *common.Address `json:"wallet,omitempty"`
	VerdictID string          `json:"verdictId,omitempty"`
	// Agent is the name of the agent whose request the alert is about, if there is one.
	Agent string `json:"agent,omitempty"`
	// Stopped is set if the alert is about a request that did not go ahead. Any other is about something that has happened.
	Stopped bool `json:"stopped,omitzero"`
	// Count and LastAt are set once the alert's cause has come up more than once.
	Count  int       `json:"count,omitzero"`
	LastAt time.Time `json:"lastAt,omitzero"`
	// AcknowledgedAt is when the operator acknowledged it, and ResolvedAt is when its cause ended. Only a listing has them.
	AcknowledgedAt time.Time `json:"acknowledgedAt,omitzero"`
	ResolvedAt     time.Time `json:"resolvedAt,omitzero"`
	// Proof is nil in an alert that was stored before alerts were signed.
	Proof *Proof `json:"proof,omitempty"`
}

// NewAlert makes the alert for an event. The same event gives the same id, and is stored once.
func NewAlert(event string, code AlertCode, severity AlertSeverity, chainID uint64, message string) Alert {
	return Alert{
		ID:        AlertID(event),
		CreatedAt: time.Now().UTC().Truncate(time.Millisecond),
		Code:      code,
		Severity:  severity,
		ChainID:   chainID,
		Message:   message,
	}
}

// IsOpen reports whether a listed alert is neither acknowledged nor resolved.
func (a Alert) IsOpen() bool { return a.AcknowledgedAt.IsZero() && a.ResolvedAt.IsZero() }

// AlertID returns the id of the alert for an event. The event of a request that has not been sent is its verdict's id.
func AlertID(event string) string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte("clearwatch:alert:"+event)).String()
}

// AlertCode names a kind of alert. An alert about a verdict has the code of the finding that raised it.
type AlertCode string

// The codes of the alerts that come with no verdict. Some are also the code of a finding.
const (
	AlertAmbiguousEncoding  AlertCode = "ambiguous-encoding"
	AlertDiskLow            AlertCode = "disk-low"
	AlertDiskRecovered      AlertCode = "disk-recovered"
	AlertStorageLimit       AlertCode = "storage-limit"
	AlertTokenImpersonation AlertCode = "token-impersonation"
	AlertUnexpectedOutflow  AlertCode = "unexpected-outflow"
	AlertVerdictStale       AlertCode = "verdict-stale"
	AlertWalletRefused      AlertCode = "wallet-refused"
	AlertWalletPaused       AlertCode = "wallet-paused"
	AlertWalletResumed      AlertCode = "wallet-resumed"
	AlertWatcherBlind       AlertCode = "watcher-blind"
	AlertWatcherGap         AlertCode = "watcher-gap"
	AlertWatcherRecovered   AlertCode = "watcher-recovered"
)

// AlertSeverity says how soon the operator needs to look at an alert.
type AlertSeverity string

// The severities of an alert.
const (
	Info     AlertSeverity = "info"
	Warning  AlertSeverity = "warning"
	Critical AlertSeverity = "critical"
)

// AlertSeverities lists the severities of an alert, lowest first.
var AlertSeverities = []AlertSeverity{Info, Warning, Critical}

// AtLeast reports whether the severity is the given one or a higher one.
func (s AlertSeverity) AtLeast(lowest AlertSeverity) bool {
	return slices.Index(AlertSeverities, s) >= slices.Index(AlertSeverities, lowest)
}
