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
	MinTrust     text `yaml:"min_trust"`
	UnknownCalls text `yaml:"unknown_calls"`
	TestnetOnly  bool `yaml:"testnet_only"`
	Severity     map[string]text
	Fees         []struct {
		Chains  texts
		Max     text
		HardCap text `yaml:"hard_cap"`
		PerDay  text `yaml:"per_day"`
	}
	TokenFees []struct{ Token, Percent text } `yaml:"token_fees"`
}

func (f *file) policy(chains chain.Networks) (*policy.Policy, error) {
	result := &policy.Policy{TestnetOnly: f.Policy.TestnetOnly}
	// The readers run in this order, and the first mistake is the one that is reported.
	err := cmp.Or(
		f.readParties(result, chains),
		f.readMessages(result),
		f.Policy.readTrust(result),
		f.Policy.readUnknownCalls(result),
		f.Policy.readSeverities(result),
		f.Policy.readFees(result, chains),
		f.Policy.readTokenFees(result),
	)
	if err != nil {
		return nil, err
	}
	result.IndexWallets()
	result.Hash, err = proof.Hash(result)
	return result, err
}

func (f policyFile) readTrust(into *policy.Policy) error {
	levels := []verdict.Trust{verdict.TrustAttested, verdict.TrustBuiltin, verdict.TrustStandard, verdict.TrustRegistry, verdict.TrustLocal}
	into.MinTrust = cmp.Or(verdict.Trust(strings.ToLower(f.MinTrust.value)), verdict.TrustStandard)
	if !slices.Contains(levels, into.MinTrust) {
		return f.MinTrust.errorf("policy.min_trust: it must be one of %v", levels)
	}
	return nil
}

func (f policyFile) readUnknownCalls(into *policy.Policy) error {
	switch strings.ToLower(f.UnknownCalls.value) {
	case "":
		// An operator who asks for some trust in a description does not mean to pass calls that have none.
		into.ReviewsUnknownCalls = f.MinTrust.value != ""
	case "bounded":
		into.ReviewsUnknownCalls = false
	case "review":
		into.ReviewsUnknownCalls = true
	default:
		return f.UnknownCalls.errorf("policy.unknown_calls: it must be bounded or review")
	}
	return nil
}

func (f policyFile) readSeverities(into *policy.Policy) error {
	severities := []verdict.Severity{verdict.SeverityNote, verdict.SeverityReview, verdict.SeverityReject}
	into.Severity = map[string]verdict.Severity{}
	for _, code := range slices.Sorted(maps.Keys(f.Severity)) {
		given := f.Severity[code]
		severity := verdict.Severity(strings.ToLower(given.value))
		switch {
		case !slices.Contains(rules.Codes, code):
			return given.errorf("policy.severity: %s is not the code of a finding", verdict.Quote(code))
		case !slices.Contains(severities, severity):
			return given.errorf("policy.severity.%s: it must be one of %v", code, severities)
		case code == verdict.Paused && severity != verdict.SeverityReject:
			return given.errorf("policy.severity.%s: it is always reject", code)
		case severity == verdict.SeverityNote && slices.Contains(rules.Fixed, code):
			return given.errorf("policy.severity.%s: it cannot be a note, since with this finding the effects are not known", code)
		default:
			into.Severity[code] = severity
		}
	}
	return nil
}

func (f policyFile) readFees(into *policy.Policy, chains chain.Networks) error {
	for i, given := range f.Fees {
		key := fmt.Sprintf("policy.fees[%d]", i)
		ids, chainsErr := given.Chains.chainIDs(key, chains)
		maxFee, maxErr := given.Max.whole(key + ".max")
		hardCap, hardErr := given.HardCap.whole(key + ".hard_cap")
		perDay, dayErr := given.PerDay.whole(key + ".per_day")
		if err := cmp.Or(chainsErr, maxErr, hardErr, dayErr); err != nil {
			return err
		}
		setsOnlyTheBudget := perDay != "" && hardCap == ""
		if maxFee == "" && !setsOnlyTheBudget {
			return given.HardCap.errorf("%s.max: it is missing", key)
		}
		into.Fees = append(into.Fees, policy.FeeCap{Chains: ids, Max: maxFee, HardCap: hardCap, PerDay: perDay})
	}
	return nil
}

func (f policyFile) readTokenFees(into *policy.Policy) error {
	for i, given := range f.TokenFees {
		key := fmt.Sprintf("policy.token_fees[%d]", i)
		token, err := given.Token.address(key + ".token")
		if err != nil {
			return err
		}
		// A basis point is a hundredth of a percent, so the percentage is read as an amount with two decimals.
		percent, _ := verdict.ParseWhole(strings.TrimSuffix(given.Percent.value, "%"))
		basisPoints, ok := percent.Units(verdict.Token{Decimals: new(uint8(2))})
		if !ok || !basisPoints.IsInt() || basisPoints.Cmp(big.NewRat(10_000, 1)) > 0 {
			return given.Percent.errorf("%s.percent: it must be from 0 to 100, with at most two decimals", key)
		}
		into.TokenFees = append(into.TokenFees, policy.TokenFee{Token: verdict.Asset(token), BasisPoints: basisPoints.Num().Int64()})
	}
	return nil
}
