// Package reliance holds what a request relies on against what was seen before:
// the code behind each contract, and the files that an attestation leaves out.
//
// An attestation speaks for neither, so the first that is seen is remembered, and
// only the operator can accept another. What it learns gathers in a Memory, and is written only by Apply.
package reliance

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Memory is what the store remembers, together with what has been learnt since.
type Memory struct {
	view   store.View
	sites  map[store.Site]store.Reliance
	pinned map[common.Hash]string
}

// Open starts with what the store remembers.
func Open(view store.View) *Memory {
	return &Memory{view: view, sites: map[store.Site]store.Reliance{}, pinned: map[common.Hash]string{}}
}

// Apply writes what has been learnt.
func (m *Memory) Apply(tx store.Tx) (err error) {
	for _, known := range m.sites {
		err = errors.Join(err, tx.PutReliance(known))
	}
	for attested, descriptorHash := range m.pinned {
		err = errors.Join(err, tx.PinIncludes(attested, descriptorHash))
	}
	return err
}

func (m *Memory) reliance(site store.Site) (store.Reliance, error) {
	if known, learnt := m.sites[site]; learnt {
		return known, nil
	}
	return m.view.Reliance(site)
}

func siteOf(chainID uint64, d job.Dependency) store.Site {
	return store.Site{ChainID: chainID, Contract: d.Contract, Selector: d.Selector}
}

// Compare marks what has changed, and takes the attested trust from all that rested on it.
// It remembers what it has not seen before.
func (m *Memory) Compare(current *job.Job) error {
	for i := range current.Dependencies {
		d := &current.Dependencies[i]
		if err := m.Recall(current.Subject.ChainID, d); err != nil {
			return err
		}
		if current.Mined() != nil {
			d.Was = nil // it read an older block, perhaps from before what was accepted
		}
	}
	for i, used := range current.Descriptors {
		for _, d := range current.Dependencies {
			if d.Contract != used.Contract {
				continue
			}
			if j := slices.IndexFunc(d.Files, func(file verdict.Descriptor) bool { return file.ID == used.ID }); j >= 0 && current.Descriptors[i].Trust == used.Trust {
				current.Descriptors[i] = d.Files[j]
			}
			if d.Was != nil {
				current.Descriptors[i] = outdated(current.Descriptors[i])
			}
		}
		if now := current.Descriptors[i]; now.Trust != used.Trust {
			lower(current, now)
		}
	}
	return nil
}

// Recall does the same for one dependency.
func (m *Memory) Recall(chainID uint64, d *job.Dependency) error {
	known, err := m.reliance(siteOf(chainID, *d))
	if err != nil {
		return err
	}
	var none verdict.Code
	isNews := known.Accepted == none && d.Code != none
	if isNews {
		known.Accepted, known.Code = d.Code, d.Code
	} else if d.Code != none && d.Code != known.Accepted {
		d.Was = &known.Accepted
	}
	for i, file := range d.Files {
		if !slices.ContainsFunc(known.Files, func(other verdict.Descriptor) bool { return other.ID == file.ID }) {
			known.Files, isNews = append(known.Files, file), true
		}
		seen := slices.Concat(known.Files, known.Revoked)
		if j := slices.IndexFunc(seen, func(was verdict.Descriptor) bool { return staysRevoked(was, file) }); j >= 0 {
			file = file.With(seen[j].Attestation)
		} else if file.Attestation.Status == verdict.Revoked {
			known.Revoked, isNews = append(known.Revoked, file), true
		}
		if a := file.Attestation; a.Status == verdict.Attested && len(a.Unsigned) > 0 {
			if pinned := cmp.Or(m.pinned[a.Hash], m.view.PinnedIncludes(a.Hash)); pinned == "" {
				m.pinned[a.Hash] = file.Hash
			} else if pinned != file.Hash {
				a.Status, a.Detail = verdict.Unattested, "a file that it includes has changed since it was first seen attested"
				file = file.With(a)
			}
		}
		if d.Files[i] = file; d.Was != nil {
			d.Files[i] = outdated(file)
		}
	}
	if isNews {
		m.sites[known.Site] = known
	}
	return nil
}

// staysRevoked keeps a revocation in force while the registry is down, or a cache lags behind it.
func staysRevoked(was, now verdict.Descriptor) bool {
	attestedAnew := now.Attestation.Status == verdict.Attested && now.Attestation.UID != was.Attestation.UID && now.Attestation.By == was.Attestation.By
	return was.Attestation.Status == verdict.Revoked && was.ID == now.ID && was.Hash == now.Hash && !attestedAnew
}

func outdated(file verdict.Descriptor) verdict.Descriptor {
	a := file.Attestation
	if a.Status == verdict.Attested {
		a.Status, a.Detail = verdict.Unattested, "the contract's implementation has changed since it was first seen"
	}
	return file.With(a)
}

// lower gives the calls of a file's contract the trust that the file is left with.
func lower(j *job.Job, file verdict.Descriptor) {
	apply := func(to *common.Address, trust *verdict.Trust) {
		if *trust == verdict.TrustAttested && (to == nil || *to == file.Contract) {
			*trust = file.Trust
		}
	}
	var walk func([]verdict.Call)
	walk = func(calls []verdict.Call) {
		for i := range calls {
			apply(calls[i].To, &calls[i].Trust)
			walk(calls[i].Calls)
		}
	}
	walk(j.Calls)
	for i := range j.Meaning.Readings {
		apply(j.Meaning.Readings[i].To, &j.Meaning.Readings[i].Trust)
	}
}

// Accept takes the code that the operator was shown, and approved, as the one to expect.
func (m *Memory) Accept(j *job.Job) (err error) {
	for _, d := range j.Dependencies {
		if d.Was != nil {
			known, readErr := m.reliance(siteOf(j.Subject.ChainID, d))
			known.Accepted, known.Code = d.Code, d.Code
			m.sites[known.Site] = known
			err = errors.Join(err, readErr)
		}
	}
	return err
}

// Note puts a request's contracts on the list of those that are verified again, under its wallet.
func (m *Memory) Note(j *job.Job, wallets policy.Parties, now time.Time) (err error) {
	wallet, chainID := j.Wallet(), j.Subject.ChainID
	if wallet == nil || j.DryRun {
		return nil
	}
	for _, d := range j.Dependencies {
		err = errors.Join(err, m.use(siteOf(chainID, d), *wallet, wallets.Has(chainID, *wallet), now))
	}
	if j.Simulation == nil {
		return err
	}
	for _, account := range j.Simulation.Accounts {
		for _, approval := range account.Approvals {
			if approval.Raised() && approval.Kind != verdict.OneNFT {
				spender := store.Site{ChainID: chainID, Contract: approval.Spender}
				err = errors.Join(err, m.use(spender, account.Account, wallets.Has(chainID, account.Account), now, store.Right{Asset: approval.Asset, Kind: approval.Kind}))
			}
		}
	}
	return err
}

// mostUsers bounds a site's record, since a request can name any sender. The operator's own wallets always have room.
const mostUsers = 64

func (m *Memory) use(site store.Site, wallet common.Address, guarded bool, now time.Time, rights ...store.Right) error {
	known, err := m.reliance(site)
	i := slices.IndexFunc(known.Users, func(user store.User) bool { return user.Wallet == wallet })
	if i < 0 && !guarded && len(known.Users) >= mostUsers {
		return err
	}
	if i < 0 {
		i, known.Users = len(known.Users), append(known.Users, store.User{Wallet: wallet})
	}
	user, hour := &known.Users[i], now.Truncate(time.Hour)
	rights = slices.DeleteFunc(rights, func(right store.Right) bool { return slices.Contains(user.Rights, right) })
	if err != nil || user.At.Equal(hour) && len(rights) == 0 {
		return err
	}
	user.At, user.Rights = hour, append(user.Rights, rights...)
	m.sites[site] = known
	return nil
}
