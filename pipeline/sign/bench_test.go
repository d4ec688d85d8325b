package sign_test

import (
	"crypto/ed25519"
	"errors"
	"log/slog"
	"math/big"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	json "github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/decode"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/sign"
	"github.com/clearwatch/clearwatch/pipeline/simulate"
	"github.com/clearwatch/clearwatch/pipeline/verify"
	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// BenchmarkSigner is the rate that no number of workers can raise: 64 callers hand sign
// one wallet's payments, each of which it decodes, judges, books, signs and commits.
func BenchmarkSigner(b *testing.B) {
	const callers = 64
	cfg, err := config.Parse([]byte(gt.LocalConfig(gt.StartNode(b, devnet.Options{}).URL) + "policy: {fees: [{per_day: 1000000}]}"))
	gt.Must(b, err)
	chains := chain.NewClients(cfg.Chains)
	current := new(policy.Current)
	current.Store(cfg.Policy)
	payment := gt.Tx{To: devnet.NewAccount("friend").Address, Value: big.NewInt(1)}
	parsed, err := request.Parse(gt.JSON(b, payment), request.Context{Chains: cfg.Chains, Policy: cfg.Policy})
	gt.Must(b, err)
	found := &job.Job{Source: verdict.Intent, Request: parsed, Done: job.Stages[:3]}
	gt.Must(b, verify.Stage{Chains: chains}.Run(b.Context(), found))
	gt.Must(b, decode.Stage{Chains: chains, Policy: current}.Run(b.Context(), found))
	gt.Must(b, simulate.Stage{Chains: chains, Policy: current}.Run(b.Context(), found))
	encoded := gt.JSON(b, found)

	_, key, err := ed25519.GenerateKey(nil)
	gt.Must(b, err)
	identity := proof.NewIdentity(key)
	db, err := store.Open(filepath.Join(b.TempDir(), "clearwatch.db"), identity.DID())
	gt.Must(b, err)
	defer db.Close()
	var left, authorised atomic.Int64
	signer := sign.Start(sign.Options{
		Store: db, Identity: identity, Policy: current, Chains: chains, Log: slog.New(slog.DiscardHandler),
		Observe: func(v *verdict.Verdict) {
			if v.Authorises {
				authorised.Add(1)
			}
		},
	})
	defer signer.Stop()

	left.Store(int64(b.N))
	b.ResetTimer()
	var running sync.WaitGroup
	for range callers {
		running.Go(func() {
			for left.Add(-1) >= 0 {
				var j job.Job
				decodeErr := json.Unmarshal(encoded, &j)
				j.ID = uuid.Must(uuid.NewV7()).String()
				if _, err := signer.Sign(&j); errors.Join(decodeErr, err) != nil {
					b.Error(decodeErr, err)
				}
			}
		})
	}
	running.Wait()
	b.StopTimer()
	if got := authorised.Load(); got != int64(b.N) {
		b.Fatalf("%d of %d were authorised", got, b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "verdicts/s")
}
