//go:build linux

package faults

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/cli"
)

var (
	full = flag.Bool("faults.full", false, "kill 200 times, and let each fault last longer under more callers")
	seed = flag.Uint64("faults.seed", 1, "of the load and of the faults' moments; 0 picks one")
)

// asProgram makes the test binary be clearwatch, which saves building it.
const asProgram = "FAULTS_AS_CLEARWATCH"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main())
	}
	flag.Parse()
	if *seed == 0 {
		*seed = rand.Uint64N(1e9) + 1
	}
	started := time.Now()
	m.Run()
	fmt.Printf("seed %d: %d kills, %d checks, %d verdicts answered, %d stored, %d watched transactions; slowest resume %s (%s); took %s\n",
		*seed, total.kills, total.checks, total.answered, total.stored, total.sent,
		total.slowest.Round(time.Millisecond), total.slowestAfter, time.Since(started).Round(time.Second))
}

// sized picks by the form of the suite.
func sized[T any](inQuick, inFull T) T {
	if *full {
		return inFull
	}
	return inQuick
}

// seededRandom gives each user a sequence of its own, which does not depend on what else runs.
func seededRandom(t *testing.T, user any) *rand.Rand {
	name := fnv.New64a()
	_, _ = fmt.Fprint(name, t.Name(), user)
	return rand.New(rand.NewPCG(*seed, name.Sum64()))
}

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(d)))
}

var total figures

type figures struct {
	sync.Mutex
	kills, checks, answered, stored, sent int

	slowest      time.Duration
	slowestAfter string
}

func (f *figures) add(count *int, n int) {
	f.Lock()
	defer f.Unlock()
	*count += n
}

func (f *figures) resumed(after string, took time.Duration) {
	f.Lock()
	defer f.Unlock()
	if took > f.slowest {
		f.slowest = took
		f.slowestAfter = after
	}
}
