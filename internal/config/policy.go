package config

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/verdict"
)

type policyFile struct {
	MinTrust    text `yaml:"min_trust"`
	TestnetOnly bool `yaml:"testnet_only"`
	Severity    map[string]text
	Fees        []struct {
		Chains  texts
		Max     text
		HardCap text `yaml:"hard_cap"`
		PerDay  text `yaml:"per_day"`
	}
	TokenFees []struct{ Token, Percent text } `yaml:"token_fees"`
}

func (f *file) policy(chains chain.Networks) (*policy.Policy, error) {
	p := &policy.Policy{TestnetOnly: f.Policy.TestnetOnly}
	if err := cmp.Or(f.readParties(p, chains), f.readMessages(p), f.Policy.readTrust(p), f.Policy.readSeverities(p), f.Policy.readFees(p, chains)); err != nil {
		return nil, err
	}
	var err error
	p.Hash, err = proof.Hash(p)
	return p, err
}

func (f policyFile) readTrust(p *policy.Policy) error {
	levels := []verdict.Trust{verdict.TrustAttested, verdict.TrustBuiltin, verdict.TrustStandard, verdict.TrustRegistry, verdict.TrustLocal}
	if p.MinTrust = cmp.Or(verdict.Trust(strings.ToLower(f.MinTrust.value)), verdict.TrustStandard); !slices.Contains(levels, p.MinTrust) {
		return f.MinTrust.errorf("policy.min_trust: it must be one of %v", levels)
	}
	return nil
}

func (f policyFile) readSeverities(p *policy.Policy) error {
	severities := []verdict.Severity{verdict.SeverityNote, verdict.SeverityReview, verdict.SeverityReject}
	p.Severity = map[string]verdict.Severity{}
	for _, code := range slices.Sorted(maps.Keys(f.Severity)) {
		given := f.Severity[code]
		switch severity := verdict.Severity(strings.ToLower(given.value)); {
		case !slices.Contains(rules.Codes, code):
			return given.errorf("policy.severity: %s is not the code of a finding", verdict.Quote(code))
		case !slices.Contains(severities, severity):
			return given.errorf("policy.severity.%s: it must be one of %v", code, severities)
		case severity == verdict.SeverityNote && slices.Contains(rules.Fixed, code):
			return given.errorf("policy.severity.%s: it cannot be a note, since with this finding the effects are not known", code)
		default:
			p.Severity[code] = severity
		}
	}
	return nil
}

func (f policyFile) readFees(p *policy.Policy, chains chain.Networks) error {
	for i, given := range f.Fees {
		key := fmt.Sprintf("policy.fees[%d]", i)
		ids, chainsErr := given.Chains.chainIDs(key, chains)
		most, maxErr := given.Max.whole(key + ".max")
		hard, hardErr := given.HardCap.whole(key + ".hard_cap")
		perDay, dayErr := given.PerDay.whole(key + ".per_day")
		if err := cmp.Or(chainsErr, maxErr, hardErr, dayErr); err != nil {
			return err
		}
		setsOnlyTheBudget := perDay != "" && hard == ""
		if most == "" && !setsOnlyTheBudget {
			return given.HardCap.errorf("%s.max: it is missing", key)
		}
		p.Fees = append(p.Fees, policy.FeeCap{Chains: ids, Max: most, HardCap: hard, PerDay: perDay})
	}
	for i, given := range f.TokenFees {
		key := fmt.Sprintf("policy.token_fees[%d]", i)
		token, err := given.Token.address(key + ".token")
		if err != nil {
			return err
		}
		percent, _ := verdict.ParseWhole(strings.TrimSuffix(given.Percent.value, "%"))
		points, ok := percent.Units(verdict.Token{Decimals: new(uint8(2))})
		if !ok || !points.IsInt() || points.Cmp(big.NewRat(10_000, 1)) > 0 {
			return given.Percent.errorf("%s.percent: it must be from 0 to 100, with at most two decimals", key)
		}
		p.TokenFees = append(p.TokenFees, policy.TokenFee{Token: verdict.Asset(token), BasisPoints: points.Num().Int64()})
	}
	return nil
}
