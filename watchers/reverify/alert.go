package reverify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// alertOn makes one alert of a site's changes, under the code of the worst.
func (v *Verifier) alertOn(network *chain.Network, known store.Reliance, changes []change, startedAt time.Time) verdict.Alert {
	const maxShown = 20
	slices.SortStableFunc(changes, func(a, b change) int { return slices.Index(worstFirst, a.kind) - slices.Index(worstFirst, b.kind) })
	exposed := v.exposed(known)
	current := v.Policy.Load().For(network.ID, exposed...)
	name := func(address common.Address) string {
		return verdict.Named(current.Name(network, address), address)
	}
	var texts, names []string
	for _, c := range changes[:min(len(changes), maxShown)] {
		texts = append(texts, c.text)
	}
	for _, wallet := range exposed[:min(len(exposed), maxShown)] {
		names = append(names, name(wallet))
	}
	if more := len(exposed) - len(names); more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	subject := name(known.Contract)
	if known.Contract == (common.Address{}) {
		subject = "A signed message"
	}
	message := fmt.Sprintf("%s on %s: %s.", subject, network.Name, strings.Join(texts, "; "))
	if len(names) > 0 {
		message += " Wallets that rely on it: " + strings.Join(names, ", ") + "."
	}
	event := fmt.Sprint("reverify ", known.Site, startedAt)
	worst := changes[0]
	alert := verdict.NewAlert(event, worst.code, worst.severity, network.ID, message)
	if slices.ContainsFunc(changes, func(c change) bool { return c.needsAccepting }) {
		alert.Remedy = fmt.Sprintf("If it is meant, run clearwatch metadata accept %s --chain %s.", known.Contract, network.Name)
	}
	if len(exposed) == 1 {
		alert.Wallet = &exposed[0]
	}
	return alert
}

// exposed returns a site's users, and the wallets for which the config names the contract, as those may use it at any time.
func (v *Verifier) exposed(known store.Reliance) (wallets []common.Address) {
	for _, user := range known.Users {
		wallets = append(wallets, user.Wallet)
	}
	if !slices.Contains(v.configured(known.ChainID), known.Contract) {
		return wallets
	}
	current := v.Policy.Load()
	isTrustedByAny := current.TrustedByAny().Has(known.ChainID, known.Contract)
	for _, party := range current.Wallets {
		_, hasLimit := current.LimitOn(v.Chains[known.ChainID].Network, party.Address, verdict.Asset(known.Contract))
		isOnlyOthers := isTrustedByAny && !hasLimit && !current.For(known.ChainID, party.Address).Trusted.Has(known.ChainID, known.Contract)
		if party.On(known.ChainID) && !isOnlyOthers && !slices.Contains(wallets, party.Address) {
			wallets = append(wallets, party.Address)
		}
	}
	return wallets
}
