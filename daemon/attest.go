package daemon

import (
	"context"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/attest/kaisign"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

func (e *engine) openAttester() error {
	settings := e.config.Metadata
	var seed *kaisign.Seed
	if settings.KaiSign.Seed != "" {
		var err error
		seed, err = kaisign.LoadSeed(settings.KaiSign.Seed)
		if err != nil {
			return fmt.Errorf("metadata.kaisign.seed: %w", err)
		}
	}
	e.attester = attest.New(attest.Options{
		Chains:        e.chains,
		Catalog:       e.catalog,
		Auditors:      settings.Auditors,
		Registry:      kaisign.New(settings.KaiSign.Address, seed),
		RegistryChain: settings.KaiSign.ChainID,
	})
	return nil
}

func (e *engine) newVerifier(service *guard.Service) *reverify.Verifier {
	return &reverify.Verifier{
		Networks: e.config.Chains,
		InUse:    e.config.InUse,
		Chains:   e.chains,
		Policy:   &e.policy,
		Store:    e.store,
		Catalog:  e.catalog,
		Attester: e.attester,
		Health:   e.health,
		Recheck:  service.Recheck,
		Clock:    e.clock,
		Log:      e.log,

		Allowances: e.allowances.ListOn,
	}
}

func (e *engine) startVerifier(ctx context.Context) {
	if schedule := e.config.Metadata.Reverify; schedule != nil {
		e.runUntilStop(ctx, func(ctx context.Context) { e.verifier.Run(ctx, schedule) })
	}
}
