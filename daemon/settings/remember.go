package settings

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// Plan is the narrowest trust that answers a review's findings: each address or message that they name, for its wallet and chain alone.
type Plan struct {
	// Changes says in sentences what would be added to the config.
	Changes []string `json:"changes"`
	// Remaining has the codes of the findings that no trust answers, such as that of a limit. They would stop the request again.
	Remaining []string `json:"remaining"`

	changes []config.Change
}

// Plan says what ApproveAndRemember would add for a review. If no trust would help, it gives a *request.Error.
func (s *Settings) Plan(id string) (Plan, error) {
	v, err := s.options.Service.Settleable(id)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	for _, finding := range v.Findings {
		if finding.Severity == verdict.SeverityNote {
			continue
		}
		changes := trustFor(v, finding.Remedy)
		if len(changes) == 0 && !slices.Contains(plan.Remaining, finding.Code) {
			plan.Remaining = append(plan.Remaining, finding.Code)
		}
		plan.changes = append(plan.changes, changes...)
	}
	if len(plan.changes) == 0 {
		cause := fmt.Errorf("there is nothing to remember, since no trust answers the findings %v", plan.Remaining)
		return plan, &request.Error{Cause: cause}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	edited, err := s.edit(plan.changes)
	if err != nil {
		return Plan{}, err
	}
	plan.Changes = edited.Changes
	return plan, nil
}

// ApproveAndRemember approves a review, and returns the new verdict. It adds the plan's trust only
// if that verdict is safe, because a request that has turned worse is not what the operator was shown.
func (s *Settings) ApproveAndRemember(ctx context.Context, id string) (json.RawMessage, error) {
	plan, err := s.Plan(id)
	if err != nil {
		return nil, err
	}
	sealed, err := s.options.Service.Settle(ctx, id, true)
	if err != nil {
		return nil, err
	}
	var settled verdict.Verdict
	err = json.Unmarshal(sealed, &settled)
	if err != nil || settled.Decision != verdict.Safe {
		return sealed, err
	}
	if _, err := s.Change(plan.changes...); err != nil {
		return nil, fmt.Errorf("verdict %s approves the request, but nothing is remembered: %w", settled.ID, err)
	}
	return sealed, nil
}

func trustFor(v *verdict.Verdict, remedy verdict.Remedy) []config.Change {
	if v.Wallet == nil {
		return nil
	}
	if remedy.Kind == verdict.TrustMessage {
		return []config.Change{config.MessageTrust{Entry: remedy.Value, Wallet: *v.Wallet, ChainID: v.ChainID}}
	}
	var changes []config.Change
	for _, party := range remedy.Parties() {
		changes = append(changes, config.Trust{Address: party.Hex(), Wallet: v.Wallet.Hex(), Chain: strconv.FormatUint(v.ChainID, 10)})
	}
	return changes
}
