package daemon

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/simulate"
	"github.com/clearwatch/clearwatch/pipeline/verify"
	"github.com/clearwatch/clearwatch/verdict"
)

// Roles are the stages that a process runs. The one with sign owns the home, and any other is a worker.
type Roles []string

// ParseRoles reads names with commas between them.
func ParseRoles(list string, cfg *config.Config) (roles Roles, _ error) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.ToLower(strings.TrimSpace(name)); !slices.Contains(job.Stages, name) {
			return nil, fmt.Errorf("%s is no role; they are %s", verdict.Quote(name), strings.Join(job.Stages, ", "))
		}
		if !roles.Has(name) {
			roles = append(roles, name)
		}
	}
	if len(roles) < len(job.Stages) && cfg.Cluster == nil {
		return nil, errors.New("processes can share the stages only through a NATS cluster; set nats.url in the config")
	}
	return roles, nil
}

// Has reports whether a stage is among the roles.
func (r Roles) Has(stage string) bool { return slices.Contains(r, stage) }

// stages returns the parts of a pipeline that an owner and a worker have in common.
func (e *engine) stages(roles Roles) (options pipeline.Options, err error) {
	options.Log = e.log
	if roles.Has(job.Verify) {
		stage := verify.Stage{Chains: e.chains}
		if roles.Has(job.Simulate) {
			stage.Warm = simulate.Warm
		}
		options.Verify = stage.Run
	}
	if roles.Has(job.Decode) {
		options.Decode = decode.Stage{Chains: e.chains, Policy: &e.policy, Catalog: e.catalog, Attester: e.attester}.Run
	}
	if roles.Has(job.Simulate) {
		options.Simulate = simulate.Stage{Chains: e.chains, Policy: &e.policy, Others: e.config.InUse, Clock: e.clock}.Run
	}
	// Alone, a process can differ only from what it was before a reload.
	options.Basis = func() pipeline.Basis { return pipeline.Basis{Policy: e.policy.Load().Hash} }
	if e.cluster != nil {
		options.Replicas = e.cluster.Replicas
		if options.Basis, err = e.basis(); err != nil {
			return options, err
		}
	}
	options.JetStream, err = jetstream.New(e.bus.Stages)
	return options, err
}
