package daemon

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// Roles are the stages that a process runs. The one with sign owns the home, and any other is a worker.
type Roles []string

// ParseRoles reads names with commas between them.
func ParseRoles(list string, cfg *config.Config) (Roles, error) {
	var roles Roles
	for name := range strings.SplitSeq(list, ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		if !slices.Contains(job.Stages, name) {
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
