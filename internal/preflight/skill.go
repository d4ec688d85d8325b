package preflight

import (
	"crypto/sha256"
	_ "embed" // for SKILL.md
	"fmt"
	"regexp"
)

// SkillID is the id under which Moss's clients know the preview.
const SkillID = "preview_monad_testnet_transfer"

// Skill tells an agent how to use the preview, and what each flag stands for.
//
//go:embed SKILL.md
var Skill string

// SkillHash is the SHA-256 of Skill, in bare hex.
var SkillHash = fmt.Sprintf("%x", sha256.Sum256([]byte(Skill)))

// RuleIDs lists the rules that Skill states.
func RuleIDs() (ids []string) {
	for _, heading := range ruleHeading.FindAllStringSubmatch(Skill, -1) {
		ids = append(ids, heading[1])
	}
	return ids
}

var ruleHeading = regexp.MustCompile(`## ([A-Z_]+)`)

// Flags has the outcome of each rule's check. One that was never reached is false.
type Flags struct {
	RecordIntent         bool `json:"RECORD_INTENT"`
	TestnetOnly          bool `json:"TESTNET_ONLY"`
	DecimalStrings       bool `json:"DECIMAL_STRINGS"`
	NoPrivateKeys        bool `json:"NO_PRIVATE_KEYS"`
	NoSigning            bool `json:"NO_SIGNING"`
	NoBroadcast          bool `json:"NO_BROADCAST"`
	SimulationRequired   bool `json:"SIMULATION_REQUIRED"`
	StopOnWarning        bool `json:"STOP_ON_WARNING"` // true when it stopped, as in Moss
	PresentBeforeSigning bool `json:"PRESENT_BEFORE_SIGNING"`
}
