//go:build interop

package interop

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// natsCluster is three nats-server processes on configs/nats/server.conf, as it is shipped.
type natsCluster struct {
	program, ca     string
	clients, routes [3]string
	dirs            [3]string
	servers         [3]*exec.Cmd
}

func natsPassword(user string) string { return "secret-of-" + strings.ToLower(user) }

func newNATSCluster(t *testing.T) *natsCluster {
	t.Helper()
	c := &natsCluster{program: filepath.Join(t.TempDir(), "nats-server")}
	if output, err := exec.Command("go", "build", "-o", c.program, "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter:              time.Now().Add(time.Hour),
		IPAddresses:           []net.IP{{127, 0, 0, 1}},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	selfSigned := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: selfSigned})
	files := map[string][]byte{
		"ca.pem": certificate, "server.pem": certificate,
		"server.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}),
	}
	for i := range c.dirs {
		for _, address := range []*string{&c.clients[i], &c.routes[i]} {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			defer listener.Close()
			*address = listener.Addr().String()
		}
		c.dirs[i] = t.TempDir()
		for name, content := range files {
			gt.Must(t, os.WriteFile(filepath.Join(c.dirs[i], name), content, 0o600))
		}
	}
	c.ca = filepath.Join(c.dirs[0], "ca.pem")
	return c
}

func (c *natsCluster) start(t *testing.T) {
	t.Helper()
	var routes []string
	for _, address := range c.routes {
		routes = append(routes, fmt.Sprintf(`"nats://route:%s@%s"`, natsPassword("route"), address))
	}
	for i := range c.servers {
		cmd := exec.CommandContext(t.Context(), c.program, "-c", must(filepath.Abs("../../configs/nats/server.conf")))
		cmd.Dir = c.dirs[i]
		cmd.Env = []string{
			fmt.Sprint("NATS_NAME=nats-", i),
			"NATS_LISTEN=" + c.clients[i],
			"NATS_ROUTE_LISTEN=" + c.routes[i],
			"NATS_ROUTES=[" + strings.Join(routes, ", ") + "]",
		}
		for _, user := range []string{"ROUTE", "OWNER", "WORKER", "AGENT", "SUBSCRIBER"} {
			cmd.Env = append(cmd.Env, "NATS_"+user+"_PASSWORD="+natsPassword(user))
		}
		awaitLine(t, cmd, "Server is ready")
		c.servers[i] = cmd
	}
}

func killProcess(t *testing.T, cmds ...*exec.Cmd) {
	t.Helper()
	for _, cmd := range cmds {
		gt.Must(t, cmd.Process.Kill())
		if _, killed := errors.AsType[*exec.ExitError](cmd.Wait()); !killed {
			t.Fatalf("%s had ended by itself", cmd.Path)
		}
	}
}

func (c *natsCluster) url() string { return "tls://" + strings.Join(c.clients[:], ",tls://") }

// config puts the cluster in the place of a config's embedded server.
func (c *natsCluster) config(base, user string) string {
	settings := fmt.Sprintf("url: %q, tls: {ca: %q}, user: %s, password: %s", c.url(), c.ca, user, natsPassword(user))
	if user == "owner" {
		const accounts = ", intents: {user: owner-intents, password: %s}, events: {user: owner-events, password: %[1]s}"
		settings += fmt.Sprintf(accounts, natsPassword(user))
	}
	return strings.Replace(base, `listen: "127.0.0.1:0"`, settings, 1)
}

func (c *natsCluster) connect(t *testing.T, user string) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(c.url(),
		nats.UserInfo(user, natsPassword(user)),
		nats.RootCAs(c.ca),
		nats.ReconnectWait(200*time.Millisecond),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	gt.Must(t, err)
	t.Cleanup(conn.Close)
	return conn
}
