// Package settings keeps the config file and the running guard in step.
//
// It reloads the file, changes it for the operator, and says where the two differ. The file
// stays the only record of the policy, so nothing that is in force is lost at a restart.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
)

var errNoFile = errors.New("there is no config file; clearwatch init writes one")

// Options are the parts of the guard that settings reach.
type Options struct {
	// Started is the config with which the process started.
	Started *config.Config
	// Path returns the file's path, which is empty while there is no file.
	Path    func() string
	Service *guard.Service
	// Enforce puts a policy in force.
	Enforce func(*policy.Policy)
	// Appliers has a function for each key beside the policy's that needs no restart.
	Appliers map[string]func(*config.Config) error
	Log      *slog.Logger
}

// Settings is safe for concurrent use.
type Settings struct {
	options Options

	mu      sync.Mutex
	inForce config.Written
	// lastRead spares Drift from parsing a file that has not changed.
	lastRead []byte
	last     *config.Config
}

// New makes the settings of a process that has just started.
func New(options Options) *Settings {
	s := &Settings{options: options, inForce: config.Written{}}
	maps.Copy(s.inForce, options.Started.Written)
	return s
}

// Report says what a reload or a change has done.
type Report struct {
	Path string `json:"path"`
	// Changes are the changes to the file, in sentences.
	Changes []string `json:"changes"`
	// Applied lists the top-level keys that had changed, and are now in force.
	Applied []string `json:"applied"`
	// NeedRestart lists those that have changed, and are not.
	NeedRestart []string `json:"needRestart"`
	PolicyHash  string   `json:"policyHash"`
}

// Words says in sentences what is in force now.
func (r Report) Words() string {
	var applied string
	if len(r.Applied) > 0 {
		applied = "Put in force: " + strings.Join(r.Applied, ", ") + ". "
	}
	if len(r.NeedRestart) > 0 {
		return applied + "Not in force until a restart: " + strings.Join(r.NeedRestart, ", ") + "."
	}
	return applied + "All of " + r.Path + " is in force."
}

// Drift says where the file differs from what is in force.
type Drift struct {
	Path        string   `json:"path,omitempty"` // empty if there is no file
	NeedReload  []string `json:"needReload,omitempty"`
	NeedRestart []string `json:"needRestart,omitempty"`
	// Error is set if the file does not load, so that a restart would fail.
	Error string `json:"error,omitempty"`
}

// Problem says how the file differs and what to do. Both are empty if it does not differ.
func (d Drift) Problem() (what, fix string) {
	switch {
	case d.Error != "":
		return "the file does not load, so an older one is in force: " + d.Error, "mend it, and run clearwatch reload"
	case len(d.NeedRestart) > 0:
		return "changes are not in force: " + strings.Join(slices.Concat(d.NeedReload, d.NeedRestart), ", "), "restart clearwatch"
	case len(d.NeedReload) > 0:
		return "changes are not in force: " + strings.Join(d.NeedReload, ", "), "run clearwatch reload"
	default:
		return "", ""
	}
}

// Drift compares the file with what is in force.
func (s *Settings) Drift() Drift {
	s.mu.Lock()
	defer s.mu.Unlock()
	drift := Drift{Path: s.options.Path()}
	if drift.Path == "" {
		return drift
	}
	cfg, err := s.load()
	if err != nil {
		drift.Error = err.Error()
		return drift
	}
	drift.NeedReload, drift.NeedRestart = s.changedKeys(cfg)
	return drift
}

// Reload puts in force all of the file that needs no restart. A file that cannot be used gives a *request.Error.
func (s *Settings) Reload() (Report, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cfg, err := s.load()
	if err != nil {
		return Report{}, &request.Error{Cause: err}
	}
	return s.apply(cfg)
}

func (s *Settings) read() ([]byte, error) {
	path := s.options.Path()
	if path == "" {
		return nil, errNoFile
	}
	return os.ReadFile(path)
}

func (s *Settings) load() (*config.Config, error) {
	content, err := s.read()
	if err != nil {
		return nil, err
	}
	if s.last != nil && bytes.Equal(content, s.lastRead) {
		return s.last, nil
	}
	s.lastRead = content
	s.last, err = config.Parse(content)
	return s.last, err
}

func (s *Settings) changedKeys(cfg *config.Config) (needReload, needRestart []string) {
	for _, key := range s.inForce.Differences(cfg.Written) {
		if slices.Contains(config.PolicyKeys, key) || s.options.Appliers[key] != nil {
			needReload = append(needReload, key)
		} else {
			needRestart = append(needRestart, key)
		}
	}
	return needReload, needRestart
}

// policyOf returns the policy of a config for the chains that the process has.
func (s *Settings) policyOf(cfg *config.Config) (*policy.Policy, error) {
	// An editor that is saving, or a file that was moved, must not switch the guard off.
	if len(cfg.Policy.Wallets) == 0 && len(s.options.Service.Policy().Wallets) > 0 {
		return nil, &request.Error{Cause: errors.New("the new config has no wallets; restart if that is meant")}
	}
	next, err := cfg.PolicyOn(s.options.Started.Chains)
	if err != nil {
		return nil, &request.Error{Cause: fmt.Errorf("the policy rests on a change under chains, which takes a restart: %w", err)}
	}
	return next, nil
}

func (s *Settings) apply(cfg *config.Config) (Report, error) {
	next, err := s.policyOf(cfg)
	if err != nil {
		return Report{}, err
	}
	s.options.Enforce(next)
	report := Report{Path: s.options.Path(), PolicyHash: s.options.Service.Policy().Hash}
	changed, needRestart := s.changedKeys(cfg)
	report.NeedRestart = needRestart
	var failures []error
	for _, key := range changed {
		if applier := s.options.Appliers[key]; applier != nil {
			if err := applier(cfg); err != nil {
				failures = append(failures, fmt.Errorf("the policy is in force, but %s is not: %w", key, err))
				continue
			}
		}
		s.inForce[key] = cfg.Written[key]
		report.Applied = append(report.Applied, key)
	}
	s.options.Log.Info("the policy was reloaded", "policyHash", report.PolicyHash, "applied", report.Applied, "needRestart", needRestart)
	return report, errors.Join(failures...)
}
