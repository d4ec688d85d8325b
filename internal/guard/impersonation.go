package guard

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// reportUnknownTokens raises one low alert for each wallet and token. Later logs only add to that alert's count.
func (b *minedBlock) reportUnknownTokens(ctx context.Context) error {
	for _, logs := range b.unknownTokens {
		token := b.describe(ctx, verdict.Asset(logs.Token))
		_, hasListedSymbol := b.client.Network.Listed(token.Symbol)
		severity := verdict.Warning
		advice := "It is most likely an impostor. If it is yours, check it at once, and give it a limit."
		if logs.isUnsure {
			advice = "The node could not search the wallet's history, so it may be an impostor or a real theft. " +
				"If the token is yours, check it at once, and give it a limit."
		} else if hasListedSymbol {
			severity = verdict.Info
			advice = "It is an impostor of the real " + token.Symbol + ", and needs no action."
		}
		event := fmt.Sprint("strange ", logs.Dealing)
		message := fmt.Sprintf("The token %s, which calls itself %s, logs transfers or approvals in the name of %s, "+
			"which is not known ever to have dealt with it. %s", logs.Token, verdict.Quote(token.Symbol), b.name(logs.Wallet), advice)
		if err := b.countImpersonation(event, severity, logs.Wallet, logs.count, message); err != nil {
			return err
		}
	}
	return nil
}

// reportUnexaminedTokens raises one alert for each wallet, whatever the number of tokens.
func (b *minedBlock) reportUnexaminedTokens() error {
	counts := map[common.Address]int{}
	for _, logs := range b.unexaminedTokens {
		counts[logs.Wallet] += logs.count
	}
	for wallet, count := range counts {
		event := fmt.Sprint("strange ", b.client.Network.ID, wallet)
		message := fmt.Sprintf("From block %d on, more unknown tokens log transfers or approvals in the name of %s than are looked at. "+
			"They are most likely impostors. A token that has a limit is always looked at.",
			b.Number, b.name(wallet))
		if err := b.countImpersonation(event, verdict.Warning, wallet, count, message); err != nil {
			return err
		}
	}
	return nil
}

func (b *minedBlock) countImpersonation(
	event string, severity verdict.AlertSeverity, wallet common.Address, times int, message string,
) error {
	alert := verdict.NewAlert(event, verdict.AlertTokenImpersonation, severity, b.client.Network.ID, message)
	alert.Wallet = &wallet
	return b.Service.store.Update(func(tx store.Tx) error { return tx.CountAlert(alert, uint64(b.Number), times) })
}
