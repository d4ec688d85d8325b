package verify

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/chain/safe"
	"github.com/clearwatch/clearwatch/internal/chain/userop"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// findVersions sets the version of the Safe or the EntryPoint, on which the subject's hash depends.
func findVersions(ctx context.Context, state *chain.State, j *job.Job) (err error) {
	subject := j.Subject
	switch {
	case subject.Kind == verdict.SafeExecution:
		j.Versions.Safe, err = safeVersion(ctx, state, j.Accounts[subject.SafeTx.Safe])
	case subject.Kind == verdict.UserOp && j.Versions.EntryPoint == "":
		j.Versions.EntryPoint, err = entryPointVersion(ctx, state, subject.UserOperation)
	}
	return err
}

// safeVersion takes an unofficial Safe's word for it. Such a Safe is not trusted,
// but its transactions still have a hash.
func safeVersion(ctx context.Context, state *chain.State, account verdict.Account) (safe.Version, error) {
	official, err := safe.OfficialVersion(ctx, state, account)
	if official != "" || err != nil {
		return official, err
	}
	query := chain.NewQuery(account.Address, "VERSION()")
	answers, err := state.Ask(ctx, query)
	if err != nil {
		return "", err
	}
	claimed := answers[query].Text()
	if claimed == "" {
		return "", fmt.Errorf("%s: %w", account.Address, safe.ErrNoSafe)
	}
	return safe.Version(claimed), nil
}

// entryPointVersion finds the version whose hash an unknown EntryPoint gives.
func entryPointVersion(ctx context.Context, state *chain.State, operation *verdict.UserOperation) (chain.Role, error) {
	for _, version := range userop.Versions {
		op := userop.Op{UserOperation: operation, Version: version}
		answers, err := state.Ask(ctx, op.HashQuery())
		if err != nil {
			return "", err
		}
		if common.BytesToHash(answers[op.HashQuery()]) == op.Hash(state.Network.ID) {
			return version, nil
		}
	}
	return "", fmt.Errorf("%s does not answer as EntryPoint 0.6 to 0.9", operation.EntryPoint)
}
