package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/verdict"
)

// stealKey has a thief sign for the wallet, and ask nobody.
func (s *stage) stealKey(ctx context.Context) error {
	data := devnet.Calldata("transfer(address,uint256)", thief, dollars(3000))
	if _, err := s.node.Post(ctx, devnet.Wallet, usdc, nil, data); err != nil {
		return err
	}
	return s.overhear(ctx, "A thief sends a transaction with the agent's key. It is not mined yet", "unchecked-transaction")
}

// attackSafe queues what reads as a token transfer, and would replace the Safe's code.
func (s *stage) attackSafe(ctx context.Context) error {
	takeover := s.treasury.Takeover(0, drainer)
	hash, err := s.treasury.Hash(ctx, takeover)
	if err != nil {
		return err
	}
	s.service.Propose(takeover, hash, s.treasury.Owners[0].Key)
	return s.overhear(ctx, `A hacked web page has an owner of the Safe sign a "transfer". One signature is missing`, "safe-delegatecall")
}

// overhear waits for an alert, as the operator's chat would, and tells its verdict.
func (s *stage) overhear(ctx context.Context, event, code string) error {
	for giveUp := time.Now().Add(30 * time.Second); time.Now().Before(giveUp); time.Sleep(20 * time.Millisecond) {
		alerts, err := fetch[verdict.Page[verdict.Alert]](ctx, s, "/v1/alerts", url.Values{"code": {code}})
		if err != nil {
			return err
		}
		if len(alerts.Items) > 0 {
			v, err := fetch[verdict.Verdict](ctx, s, "/v1/verdicts/"+alerts.Items[0].VerdictID, nil)
			s.tell(event, "ALERT", &v)
			return err
		}
	}
	return fmt.Errorf("the alert %s did not come", code)
}

func fetch[T any](ctx context.Context, s *stage, path string, query url.Values) (value T, _ error) {
	answer, err := s.operator.Get(ctx, path, query)
	return value, errors.Join(err, json.Unmarshal(answer, &value))
}
