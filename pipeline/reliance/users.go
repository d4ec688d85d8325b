package reliance

import (
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxUsers bounds a site's record, since a request can name any sender. The operator's own wallets always have room.
const maxUsers = 64

// use is one wallet's reliance on one site.
type use struct {
	site   store.Site
	wallet common.Address
	// right is what the wallet has allowed the site's contract, or nil.
	right *store.Right
}

// RecordUsers puts a request's contracts on the list of those that are verified again, under its wallet.
func (m *Memory) RecordUsers(j *job.Job, wallets policy.Parties, now time.Time) error {
	wallet := j.Wallet()
	if wallet == nil || j.DryRun {
		return nil
	}
	var failures []error
	for _, used := range usesOf(j, *wallet) {
		isGuarded := wallets.Has(j.Subject.ChainID, used.wallet)
		failures = append(failures, m.addUse(used, isGuarded, now))
	}
	return errors.Join(failures...)
}

// usesOf returns a job's dependencies, and the spenders whose allowances it raises.
func usesOf(j *job.Job, wallet common.Address) []use {
	chainID := j.Subject.ChainID
	var uses []use
	for _, dependency := range j.Dependencies {
		uses = append(uses, use{site: siteOf(chainID, dependency), wallet: wallet})
	}
	if j.Simulation == nil {
		return uses
	}
	for _, account := range j.Simulation.Accounts {
		for _, approval := range account.Approvals {
			if !approval.Raised() || approval.Kind == verdict.OneNFT {
				continue
			}
			uses = append(uses, use{
				site:   store.Site{ChainID: chainID, Contract: approval.Spender},
				wallet: account.Account,
				right:  &store.Right{Asset: approval.Asset, Kind: approval.Kind},
			})
		}
	}
	return uses
}

// addUse keeps the time only to the hour, so that most requests leave nothing to write.
func (m *Memory) addUse(used use, isGuarded bool, now time.Time) error {
	known, err := m.reliance(used.site)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(known.Users, func(user store.User) bool { return user.Wallet == used.wallet })
	if i < 0 {
		if !isGuarded && len(known.Users) >= maxUsers {
			return nil
		}
		i = len(known.Users)
		known.Users = append(known.Users, store.User{Wallet: used.wallet})
	}
	user := &known.Users[i]
	hour := now.Truncate(time.Hour)
	hasNewRight := used.right != nil && !slices.Contains(user.Rights, *used.right)
	if user.At.Equal(hour) && !hasNewRight {
		return nil
	}
	user.At = hour
	if hasNewRight {
		user.Rights = append(user.Rights, *used.right)
	}
	m.sites[used.site] = known
	return nil
}
