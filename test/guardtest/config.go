package guardtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/config"
	"github.com/clearwatch/clearwatch/internal/devnet"
)

// Config returns a config whose ports are free ones, and which fetches no metadata.
func Config(format string, args ...any) string {
	const base = `listen: 127.0.0.1:0
nats: {listen: "127.0.0.1:0"}
metadata: {registry: "off", reverify: "off"}
`
	return base + fmt.Sprintf(format, args...) + "\n"
}

// LocalConfig guards the devnet's wallet on the chain 1337 at url. Each limit is an item of its limits.
// Its watchers look only once, so that a test can change the chain unseen.
func LocalConfig(url string, limits ...string) string {
	const format = `chains: {local: {id: 1337, rpc: [%q], wrapped: %q, poll: 24h, safe_api: "off"}}
wallets: [{name: agent, address: %q, limits: [%s]}]`
	return Config(format, url, devnet.At("Wrapped"), devnet.Wallet.Address, strings.Join(limits, ", "))
}

// WriteConfig saves a config for a daemon that runs as a process of its own. Like Start, it refuses any host but loopback.
func WriteConfig(t testing.TB, path, configText string) {
	t.Helper()
	cfg, err := config.Parse([]byte(configText))
	Must(t, err)
	Must(t, OnlyLoopback(cfg))
	Must(t, os.WriteFile(path, []byte(withoutHold(configText)), 0o600))
}

// withoutHold has the gate answer a stop at once, unless the config asks for a hold.
func withoutHold(configText string) string {
	return strings.Replace(configText, "gate: {enabled: true}", "gate: {enabled: true, hold: off}", 1)
}

// Reload saves a config in the guard's home, and reloads it. The config need not load, but if it does it may name only loopback.
func (g *Guard) Reload(configText string) error {
	cfg, err := config.Parse([]byte(configText))
	if err == nil {
		if err := OnlyLoopback(cfg); err != nil {
			return err
		}
	}
	if err := os.WriteFile(g.ConfigPath(), []byte(withoutHold(configText)), 0o600); err != nil {
		return err
	}
	_, err = g.Settings().Reload()
	return err
}

// ConfigPath is where Reload saves the config.
func (g *Guard) ConfigPath() string { return filepath.Join(string(g.Home), "clearwatch.yaml") }
