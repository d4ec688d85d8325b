// Package configs holds example settings. Their test only loads them, as they name public endpoints.
package configs

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/clearwatch/clearwatch/internal/config"
)

func TestTheWorkersExampleMatchesTheDaemons(t *testing.T) {
	t.Setenv("BASE_RPC_URL", "https://127.0.0.1:1/path")
	t.Setenv("NATS_OWNER_PASSWORD", "one")
	t.Setenv("NATS_WORKER_PASSWORD", "two")
	owner, ownerErr := config.Load("cluster.yaml")
	worker, workerErr := config.Load("nats/worker.yaml")
	if ownerErr != nil || workerErr != nil {
		t.Fatal(ownerErr, workerErr)
	}
	if !reflect.DeepEqual(owner.Chains, worker.Chains) || !reflect.DeepEqual(owner.Cluster.URLs, worker.Cluster.URLs) {
		t.Error("they name other chains or servers")
	}
}

func TestEveryExampleLoads(t *testing.T) {
	paths, err := filepath.Glob("*.y*ml")
	if err != nil || len(paths) < 3 {
		t.Fatalf("found %v, %v", paths, err)
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			content, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, variable := range regexp.MustCompile(`\$\{(\w+_(?:URL|HOOK|PASSWORD))\}`).FindAllSubmatch(content, -1) {
				t.Setenv(string(variable[1]), "https://127.0.0.1:1/path")
			}
			cfg, err := config.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			if len(cfg.Policy.Wallets) == 0 {
				t.Error("it guards nothing")
			}
		})
	}
}
