package guard

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Pause stops the requests of a wallet, or of all if it is nil, and returns the pauses that are then in force. Once it has
// returned, no verdict authorises anything for that wallet but lowering an allowance. To pause again changes nothing.
// Everyone who can read the status is shown by, which says who asks, as in "the console".
//
// It goes through even if the caller has left, and needs neither the pipeline nor a node.
func (g *Service) Pause(_ context.Context, wallet *common.Address, by string) (verdict.Pauses, error) {
	// The pause of a mistyped address would look as if the wallet were safe.
	if wallet != nil && !g.Policy().Wallets.HasOnAnyChain(*wallet) {
		cause := fmt.Errorf("%s is not among the config's wallets and safes, so nothing was paused; check it, or pause all", wallet)
		return nil, &request.Error{Field: "wallet", Cause: cause}
	}
	alert := g.alertOnPause(verdict.AlertWalletPaused, verdict.Warning, "paused", wallet, by)
	if err := g.store.Update(func(tx store.Tx) error { return tx.Pause(alert, by) }); err != nil {
		return nil, fmt.Errorf("nothing was paused: %w", err)
	}
	return g.store.Pauses()
}

// Resume lets a wallet go on, even under a pause of all. With nil it lifts every pause. It returns those that are still in force.
func (g *Service) Resume(_ context.Context, wallet *common.Address, by string) (verdict.Pauses, error) {
	alert := g.alertOnPause(verdict.AlertWalletResumed, verdict.Info, "resumed", wallet, by)
	if err := g.store.Update(func(tx store.Tx) error { return tx.Resume(wallet, alert) }); err != nil {
		return nil, fmt.Errorf("nothing was resumed: %w", err)
	}
	return g.store.Pauses()
}

func (g *Service) alertOnPause(
	code verdict.AlertCode, severity verdict.AlertSeverity, deed string, wallet *common.Address, by string,
) verdict.Alert {
	message := fmt.Sprintf("All wallets were %s by %s.", deed, by)
	if wallet != nil {
		message = fmt.Sprintf("The wallet %s was %s by %s.", g.Policy().Wallets.Named(*wallet), deed, by)
	}
	alert := verdict.NewAlert(rand.Text(), code, severity, 0, message)
	alert.CreatedAt = g.clock.Now()
	alert.Wallet = wallet
	return alert
}
