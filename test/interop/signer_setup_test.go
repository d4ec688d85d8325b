//go:build interop

package interop

import (
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// guarded is a running daemon whose gate is on, and whose chain is named local.
type guarded struct {
	installation
	url, token, did string
}

// runGuarded starts the daemon of an installation, for signers to ask.
func (in installation) runGuarded(t testing.TB) guarded {
	t.Helper()
	_, daemonURL, token := in.run(t)
	status, err := in.command(t, binary, "status", "--json").Output()
	gt.Must(t, err)
	return guarded{installation: in, url: daemonURL, token: token, did: string(regexp.MustCompile(`did:key:\w+`).Find(status))}
}

// signerFor starts clearwatch-signer with an account's key in a keystore. It returns the URL that the agent gets.
func (g guarded) signerFor(t testing.TB, account devnet.Account, flags ...string) string {
	t.Helper()
	keystoreFile, passwordFile := gt.Keystore(t, account, "correct horse")
	return g.signerWith(t, slices.Concat([]string{"--keystore", keystoreFile, "--password-file", passwordFile}, flags)...)
}

// signerWith is signerFor with flags that name the key.
func (g guarded) signerWith(t testing.TB, flags ...string) string {
	t.Helper()
	flags = slices.Concat([]string{"--url", g.url, "--did", g.did, "--listen", "127.0.0.1:0"}, flags)
	cmd := exec.CommandContext(t.Context(), binary+"-signer", flags...)
	cmd.Env = []string{}
	address, err := url.Parse(regexp.MustCompile(`http://\S+`).FindString(awaitLine(t, cmd, "is running")))
	gt.Must(t, err)
	address.User = url.UserPassword("agent", g.token)
	return address.JoinPath("local").String()
}
