package demo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/verdict"
)

// stealKey has a thief sign for the wallet, and ask nobody.
func (env *environment) stealKey(ctx context.Context) error {
	data := devnet.Calldata("transfer(address,uint256)", thief, dollars(3000))
	if _, err := env.node.SendPending(ctx, devnet.Wallet, usdc, nil, data); err != nil {
		return err
	}
	return env.awaitAlert(ctx, "A thief with an old copy of the key sends a transaction. It is not mined yet", "unchecked-transaction")
}

// attackSafe queues what reads as a token transfer, and would replace the Safe's code.
func (env *environment) attackSafe(ctx context.Context) error {
	takeover := env.treasury.Takeover(0, drainer)
	hash, err := env.treasury.Hash(ctx, takeover)
	if err != nil {
		return err
	}
	env.service.Propose(takeover, hash, env.treasury.Owners[0].Key)
	const event = `A hacked web page has an owner of the Safe sign a "transfer". One signature is missing`
	return env.awaitAlert(ctx, event, "safe-delegatecall")
}

// awaitAlert waits for an alert, as the operator's chat would, and prints its verdict.
func (env *environment) awaitAlert(ctx context.Context, event, code string) error {
	deadline := time.Now().Add(30 * time.Second)
	for time.Now().Before(deadline) {
		alerts, err := fetch[verdict.Page[verdict.Alert]](ctx, env, "/v1/alerts", url.Values{"code": {code}})
		if err != nil {
			return err
		}
		if len(alerts.Items) > 0 {
			v, err := fetch[verdict.Verdict](ctx, env, "/v1/verdicts/"+alerts.Items[0].VerdictID, nil)
			env.narrate(event, "ALERT", &v)
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
	return fmt.Errorf("the alert %s did not come", code)
}

func fetch[T any](ctx context.Context, env *environment, path string, query url.Values) (value T, _ error) {
	answer, err := env.operator.Get(ctx, path, query)
	return value, errors.Join(err, json.Unmarshal(answer, &value))
}
