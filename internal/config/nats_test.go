package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/bus"
	"github.com/clearwatch/clearwatch/internal/config"
)

func TestCluster(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "clearwatch.yaml")
	const content = `nats: {url: "tls://a:1, tls://b:1,tls://c:1", creds: o.creds, tls: {ca: /ca.pem}, events: {user: u, password: 007}}`
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	want := &bus.Cluster{
		URLs: []string{"tls://a:1", "tls://b:1", "tls://c:1"}, CA: "/ca.pem", Replicas: 3,
		Stages: bus.Login{Creds: filepath.Join(dir, "o.creds")}, Events: bus.Login{User: "u", Password: "007"},
	}
	if got, err := config.Load(path); err != nil || !reflect.DeepEqual(got.Cluster, want) || got.NATSListen != "" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestClusterMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		`creds: o.creds`:                        "add nats.url",
		`url: []`:                               "it is empty",
		`url: "https://secret"`:                 "must start with tls://",
		`url: "tls://u:secret@a"`:               "it holds a login",
		`url: "tls://a", listen: "127.0.0.1:0"`: "remove one of the two",
		`url: "tls://a", password: secret`:      "nats: give either creds, or both",
		`url: "tls://a", intents: {user: u}`:    "nats.intents: give either",
		`url: "tls://a", tls: {cert: c.pem}`:    "both cert and key",
		`url: "tls://a", replicas: 0`:           "from 1 to 5",
		`url: "tls://a", username: u`:           "unknown key",
	} {
		_, err := config.Parse([]byte("nats: {" + settings + "}"))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "line 1") || strings.Contains(got, "secret") {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
