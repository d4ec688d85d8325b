package guardtest

import (
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/clearwatch/clearwatch/internal/config"
)

// OnlyLoopback refuses a config that names any other host. The defaults are public endpoints, so a test that forgets a key would dial one.
func OnlyLoopback(cfg *config.Config) error {
	sources := []string{cfg.Metadata.Registry, cfg.Metadata.KaiSign.Descriptors, cfg.Metadata.KaiSign.Seed}
	sources = append(sources, cfg.Metadata.OFAC...)
	for _, network := range cfg.Chains {
		sources = append(sources, network.WS, network.Feed, network.SafeAPI, network.Bundler)
		for _, endpoint := range network.Endpoints {
			sources = append(sources, endpoint.URL)
		}
	}
	if cfg.Cluster != nil {
		sources = append(sources, cfg.Cluster.URLs...)
	}
	for _, target := range cfg.Notify {
		sources = append(sources, target.URL)
	}
	for _, source := range sources {
		if !strings.Contains(source, "://") {
			// The source is off, or is a path.
			continue
		}
		parsed, err := url.Parse(source)
		if err != nil {
			return err
		}
		if host := parsed.Hostname(); host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return fmt.Errorf("a test may dial only loopback, but its config names %s", host)
		}
	}
	return nil
}
