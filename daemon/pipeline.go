package daemon

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/daemon/api"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/sign"
	"github.com/clearwatch/clearwatch/pipeline/simulate"
	"github.com/clearwatch/clearwatch/pipeline/verify"
)

// startPipeline starts the owner's pipeline, which is the one that signs.
func (e *engine) startPipeline(ctx context.Context) (*pipeline.Pipeline, error) {
	signer := sign.Start(sign.Options{
		Store:    e.store,
		Identity: e.identity,
		Policy:   &e.policy,
		Chains:   e.chains,
		Lookout:  e.lookout,
		Clock:    e.clock,
		Version:  Version,
		Log:      e.log,
		Observe:  e.metrics.Verdict,
	})
	e.onStopDo(signer.Stop)
	e.status = api.Status{Version: Version, DID: e.identity.DID(), StartedAt: time.Now().UTC().Truncate(time.Second)}

	options, err := e.pipelineOptions(e.roles)
	if err != nil {
		return nil, err
	}
	options.Sign = signer.Sign
	options.Observe = e.metrics.Stage
	stages, err := pipeline.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	e.onStopDo(stages.Stop)
	return stages, nil
}

// pipelineOptions returns the parts of a pipeline that an owner and a worker have in common.
func (e *engine) pipelineOptions(roles Roles) (options pipeline.Options, err error) {
	options.Log = e.log
	if roles.Has(job.Verify) {
		stage := verify.Stage{Chains: e.chains}
		if roles.Has(job.Simulate) {
			stage.Warm = simulate.Warm
		}
		options.Verify = stage.Run
	}
	if roles.Has(job.Decode) {
		stage := decode.Stage{Chains: e.chains, Policy: &e.policy, Catalog: e.catalog, Attester: e.attester}
		options.Decode = stage.Run
	}
	if roles.Has(job.Simulate) {
		stage := simulate.Stage{Chains: e.chains, Policy: &e.policy, OtherChains: e.config.InUse, Clock: e.clock}
		options.Simulate = stage.Run
	}
	options.Fingerprints = e.policyFingerprint
	if e.cluster != nil {
		options.Replicas = e.cluster.Replicas
		options.Fingerprints, err = e.fingerprintSource()
		if err != nil {
			return options, err
		}
	}
	options.JetStream, err = jetstream.New(e.bus.Stages)
	return options, err
}
