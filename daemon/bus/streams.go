package bus

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	maxStreamBytes = 256 << 20
	// maxConsumers bounds the consumers of one stream, since any subscriber can make them.
	maxConsumers = 1000
	// ingestPrefix goes before the subjects on which a stream takes messages in. NATS keeps
	// it for replies between accounts, and refuses it as a client's reply subject and
	// as a consumer's deliver subject, so a subscriber cannot have the server write there.
	ingestPrefix = "_R_."
)

func (b *Bus) streamConfig(name, subjects string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:             name,
		Subjects:         []string{ingestPrefix + subjects},
		Replicas:         b.replicas,
		MaxBytes:         maxStreamBytes,
		MaxConsumers:     maxConsumers,
		DenyDelete:       true,
		DenyPurge:        true,
		SubjectTransform: &jetstream.SubjectTransformConfig{Source: ingestPrefix + subjects, Destination: subjects},
		// Each message is published again for those who listen live.
		RePublish: &jetstream.RePublish{Source: subjects, Destination: subjects},
	}
}

// recordFields are the fields of a verdict or an alert from which its message's id and subject are made.
type recordFields struct {
	ID       string          `json:"id"`
	ChainID  uint64          `json:"chainId"`
	Decision string          `json:"decision"`
	Severity string          `json:"severity"`
	Wallet   *common.Address `json:"wallet"`
}

func verdictSubject(record recordFields) string {
	return fmt.Sprintf("clearwatch.verdict.%d.%s.%s", record.ChainID, record.Decision, walletToken(record.Wallet))
}

func alertSubject(record recordFields) string {
	return fmt.Sprintf("clearwatch.alert.%s.%d.%s", record.Severity, record.ChainID, walletToken(record.Wallet))
}

// walletToken returns a wallet as the last token of a subject.
func walletToken(wallet *common.Address) string {
	if wallet == nil {
		return "unknown"
	}
	return fmt.Sprintf("%#x", *wallet)
}
