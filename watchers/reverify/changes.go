package reverify

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// kind is a sort of change, and the alert that it makes.
type kind struct {
	code     verdict.AlertCode
	severity verdict.AlertSeverity
}

var (
	revoked  = kind{verdict.AttestationRevoked, verdict.Critical}
	upgraded = kind{verdict.ImplementationChanged, verdict.Critical}
	replaced = kind{"descriptor-changed", verdict.Warning}
	lost     = kind{"attestation-lost", verdict.Warning}
	added    = kind{"attestation-added", verdict.Info}

	worstFirst = []kind{revoked, upgraded, replaced, lost, added}
)

type change struct {
	kind
	text string
}

// compare brings the store up to a sighting, along with the alert on what has changed.
func (v *Verifier) compare(tx store.Tx, network *chain.Network, seen sighting, report *Report) error {
	known, err := tx.Reliance(store.Site{ChainID: network.ID, Contract: seen.Contract, Selector: seen.Selector})
	if err != nil {
		return err
	}
	known.Users = slices.DeleteFunc(known.Users, func(user store.User) bool {
		return slices.ContainsFunc(seen.gone, func(gone store.User) bool { return gone.Wallet == user.Wallet && gone.At.Equal(user.At) })
	})
	var changes []change
	accept := fmt.Sprintf("clearwatch metadata accept %s --chain %s", seen.Contract, network.Name)
	isFirst := known.Accepted == verdict.Code{}
	if isFirst {
		known.Accepted = seen.Code
	} else if seen.Code != known.Code && seen.Code != known.Accepted && !v.Policy.Load().Wallets.Has(network.ID, seen.Contract) {
		changes = append(changes, change{upgraded, seen.Code.Since(known.Code) + ", so requests that use it need review until " + accept})
	}
	files := slices.Clone(seen.Files)
	for i, now := range files {
		was := find(known.Files, now.ID)
		// A registry drops the file of a signature that was revoked, which takes nothing back.
		dropped := was.Attestation.Status == verdict.Revoked && was.Attestation.By == verdict.Auditor && !isAttested(now)
		if (now.Attestation.Status == verdict.Unchecked || dropped) && was.Hash == now.Hash {
			files[i] = was
			continue
		}
		if a := now.Attestation; a.Status == verdict.Attested && len(a.Unsigned) > 0 && tx.PinnedIncludes(a.Hash) == "" {
			err = errors.Join(err, tx.PinIncludes(a.Hash, now.Hash))
		}
		// A file that no request has needed is news only if it is the first to be attested.
		isQuiet := was.ID == "" && (isFirst || now.Attestation.Status != verdict.Attested || slices.ContainsFunc(known.Files, isAttested))
		if !isQuiet {
			changes = append(changes, changesOf(was, now, accept)...)
			known.Unsettled = known.Unsettled || was.Attestation.Status != now.Attestation.Status
		}
	}
	for _, was := range known.Files {
		if find(files, was.ID).ID == "" {
			changes = append(changes, change{replaced, "its descriptor " + verdict.Quote(was.ID) + " is gone"})
		}
	}
	known.Code, known.Files = seen.Code, files
	known.Revoked = slices.DeleteFunc(known.Revoked, func(file verdict.Descriptor) bool {
		return find(seen.Files, file.ID).Attestation.Status != verdict.Unchecked
	})
	if len(changes) > 0 {
		alert := v.alertOn(network, known, changes, report)
		known.Unsettled, report.Alerts = true, append(report.Alerts, alert)
		err = errors.Join(err, tx.AddAlert(alert))
	}
	return errors.Join(err, tx.PutReliance(known))
}

func isAttested(file verdict.Descriptor) bool { return file.Attestation.Status == verdict.Attested }

func changesOf(was, now verdict.Descriptor, accept string) (changes []change) {
	name, before, after := "its descriptor "+verdict.Quote(now.ID), was.Attestation, now.Attestation
	if was.ID != "" && was.Hash != now.Hash {
		text := name + " has changed"
		if isAttested(now) && before.Hash == after.Hash && len(after.Unsigned) > 0 {
			text = name + " includes a file that has changed, so it is not attested until " + accept
		}
		changes = append(changes, change{replaced, text})
	}
	switch {
	case after.Status == before.Status:
	case after.Status == verdict.Revoked:
		changes = append(changes, change{revoked, name + " is not to be believed: " + after.Detail})
	case before.Status == verdict.Attested:
		changes = append(changes, change{lost, name + " is no longer attested: " + after.Detail})
	case after.Status == verdict.Attested && before.Status != verdict.Unchecked:
		changes = append(changes, change{added, name + " is now attested: " + after.Detail})
	}
	return changes
}

// alertOn makes one alert of a site's changes, under the code of the worst.
func (v *Verifier) alertOn(network *chain.Network, known store.Reliance, changes []change, report *Report) verdict.Alert {
	const mostShown = 20
	slices.SortStableFunc(changes, func(a, b change) int { return slices.Index(worstFirst, a.kind) - slices.Index(worstFirst, b.kind) })
	name := func(address common.Address) string {
		return verdict.Named(v.Policy.Load().Name(network, address), address)
	}
	var texts, names []string
	for _, c := range changes[:min(len(changes), mostShown)] {
		texts = append(texts, c.text)
	}
	exposed := v.exposed(known)
	for _, wallet := range exposed[:min(len(exposed), mostShown)] {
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
	alert := verdict.NewAlert(fmt.Sprint("reverify ", known.Site, report.StartedAt), changes[0].code, changes[0].severity, network.ID, message)
	if len(exposed) == 1 {
		alert.Wallet = &exposed[0]
	}
	return alert
}

// exposed returns a site's users. What the config names, any wallet of the chain may use at any time.
func (v *Verifier) exposed(known store.Reliance) (wallets []common.Address) {
	for _, user := range known.Users {
		wallets = append(wallets, user.Wallet)
	}
	if slices.Contains(v.configured(known.ChainID), known.Contract) {
		for _, party := range v.Policy.Load().Wallets {
			if party.On(known.ChainID) && !slices.Contains(wallets, party.Address) {
				wallets = append(wallets, party.Address)
			}
		}
	}
	return wallets
}
