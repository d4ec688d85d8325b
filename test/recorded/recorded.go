// Package recorded reads the jobs in testdata/jobs, for the tests of the rules and of what a request costs.
//
// Each file is one request after the real verify, decode and simulate stages have run on a local node
// with Ethereum's chain id. The contracts of Safe, Uniswap and Permit2 were the real ones. TestRecordJobs in
// test/interop writes the files, so record a job again instead of editing it.
package recorded

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/protocols"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

// Path returns the file of a job, which need not exist yet.
func Path(name string) string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..", "testdata", "jobs", name+".json")
}

// Recording is the content of one file.
type Recording struct {
	// Now is when the stages ran.
	Now time.Time
	// Policy is the one that the stages went by, without the wallets and trusted parties that the job does not name.
	Policy *policy.Policy
	// Job lacks its Calls, which are only shown to people.
	Job *job.Job
}

// Load reads a recording by its file's name, without the extension. The caller may change what it gets.
func Load(name string) (Recording, error) {
	content, err := os.ReadFile(Path(name))
	if err != nil {
		return Recording{}, fmt.Errorf("%w; record it with TestRecordJobs in test/interop", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	// A field that has been renamed would otherwise be read as empty, and a near miss would pass for the wrong reason.
	decoder.DisallowUnknownFields()
	var recording Recording
	if err := decoder.Decode(&recording); err != nil {
		return Recording{}, fmt.Errorf("read %s.json: %w; record it again with TestRecordJobs in test/interop", name, err)
	}
	return recording, nil
}

// Facts returns the job with its policy and its chain. The chain has no endpoints, so nothing can dial them.
func (r Recording) Facts() job.Facts {
	network := protocols.AddTo(chain.Known().ByID(r.Job.Subject.ChainID))
	network.Endpoints = nil
	return job.Facts{Job: r.Job, Network: network, Policy: r.Job.PolicyUnder(r.Policy)}
}
