// Command decodebench compares how fast clearwatch and Sourcify's library,
// @ethereum-sourcify/clear-signing, put calls into words on one core.
//
//	(cd test/interop && npm ci)
//	go run ./test/interop/decodebench PATH
//
// PATH is a checkout of the ERC-7730 registry, whose calldata cases are the
// work. Each side starts from a target and calldata in hex, finds the format,
// decodes and renders. Each has its descriptors in memory, is warmed first, and
// must give every expected rendering. It fails if the ratio is under the target.
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/cases"
)

//go:embed sourcify.mjs
var script string

var (
	period = flag.Duration("time", 3*time.Second, "how long each side warms up, and then is measured")
	target = flag.Float64("target", 5, "the lowest ratio that passes")
	npmDir = flag.String("npm", "test/interop", "the folder that holds node_modules")
)

// job is one call, as both sides get it.
type job struct {
	File    string          `json:"file"`
	ChainID uint64          `json:"chainId"`
	From    *common.Address `json:"from"`
	To      common.Address  `json:"to"`
	Value   *hexutil.Big    `json:"value"`
	Data    string          `json:"data"`

	source *cases.Case
}

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "decodebench:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("give the path of a registry checkout")
	}
	root, _, err := metadata.Locate(args[0])
	if err != nil {
		return err
	}
	jobs, err := loadJobs(args[0])
	if err != nil {
		return err
	}
	theirs, err := sourcifyRate(root, jobs)
	if err != nil {
		return err
	}
	// The garbage collector must share the one core.
	runtime.GOMAXPROCS(1)
	if _, err := ourRate(jobs); err != nil {
		return err
	}
	ours, err := ourRate(jobs)
	if err != nil {
		return err
	}
	fmt.Printf("%d calldata cases, all as expected on both sides\n", len(jobs))
	fmt.Printf("clearwatch %8.0f calls/s\nsourcify   %8.0f calls/s\nratio      %8.1f\n", ours, theirs, ours/theirs)
	if ours/theirs < *target {
		return fmt.Errorf("the ratio is under %g", *target)
	}
	return nil
}

func loadJobs(path string) (jobs []job, err error) {
	all, err := cases.Load(path)
	if err != nil {
		return nil, err
	}
	for _, c := range all {
		if c.TypedData != nil {
			continue
		}
		if result := c.Run(); result.Status != cases.Pass {
			return nil, fmt.Errorf("clearwatch fails %s, %q: %s", c.File, c.Description, result.Message)
		}
		call, err := c.Call()
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, job{
			File:    c.File,
			ChainID: call.ChainID,
			From:    call.From,
			To:      call.To,
			Value:   (*hexutil.Big)(call.Value),
			Data:    hexutil.Encode(call.Data),
			source:  c,
		})
	}
	if jobs == nil {
		return nil, errors.New("there are no calldata cases")
	}
	return jobs, nil
}

func ourRate(jobs []job) (float64, error) {
	start := time.Now()
	done := 0
	for done == 0 || time.Since(start) < *period {
		for _, j := range jobs {
			in := metadata.Container{ChainID: j.ChainID, From: j.From, To: j.To, Value: j.Value.ToInt()}
			if _, err := j.source.Render(cases.Call{Container: in, Data: common.FromHex(j.Data)}); err != nil {
				return 0, err
			}
		}
		done += len(jobs)
	}
	return float64(done) / time.Since(start).Seconds(), nil
}

func sourcifyRate(root string, jobs []job) (float64, error) {
	input, err := json.Marshal(map[string]any{"root": root, "seconds": period.Seconds(), "chains": cases.Chains, "calls": jobs})
	if err != nil {
		return 0, err
	}
	node := exec.Command("node", "--input-type=module", "--eval", script)
	node.Dir = *npmDir
	node.Stdin = bytes.NewReader(input)
	node.Stderr = os.Stderr
	output, err := node.Output()
	if err != nil {
		return 0, fmt.Errorf("run node in %s, which needs npm ci first: %w", *npmDir, err)
	}
	var report struct {
		Rate     float64
		Rendered []cases.Rendered
	}
	if err := json.Unmarshal(output, &report); err != nil {
		return 0, fmt.Errorf("read Sourcify's report: %w", err)
	}
	if len(report.Rendered) != len(jobs) {
		return 0, fmt.Errorf("the library rendered %d of %d calls", len(report.Rendered), len(jobs))
	}
	for i, j := range jobs {
		if difference := report.Rendered[i].Difference(&j.source.Expected); difference != "" {
			return 0, fmt.Errorf("the library fails %s, %q: %s", j.File, j.source.Description, difference)
		}
	}
	return report.Rate, nil
}
