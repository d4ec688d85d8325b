//go:build unix

package doctor

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/signer"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestSigner(t *testing.T) {
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL) + "gate: {enabled: true}"
	options := setUp(t, "%s", config)
	guard := gt.StartIn(t, options.Home, config)
	keystore, password := gt.Keystore(t, devnet.Wallet, "hush")
	right := signer.Options{
		URL: guard.URL, DID: guard.DID, Key: signer.LocalKey(devnet.Wallet.Key), Files: []string{keystore, password}, Log: gt.Logger(t),
	}
	start := func(settings signer.Options) {
		wallet, err := signer.New(settings)
		gt.Must(t, err)
		server := httptest.NewServer(wallet.Handler())
		t.Cleanup(server.Close)
		options.Signer = "http://agent:hush@" + server.Listener.Addr().String() + "/local"
	}

	start(right)
	options.AgentUser = "nobody"
	expect(t, options, map[string]string{
		"signer did ok": "", "signer gate ok": "local", "signer wallet ok": "agent", "signer key ok": password,
	})

	options.Config.Gate = false
	options.AgentUser = strconv.Itoa(os.Getuid())
	expect(t, options, map[string]string{"signer gate failed": "enabled: true", "signer key failed": "can take the key"})

	missing := httptest.NewServer(http.NotFoundHandler())
	defer missing.Close()
	options.Signer = missing.URL
	options.Config.Gate = true
	expect(t, options, map[string]string{"signer url failed": "start it"})

	wrong := right
	wrong.URL = missing.URL
	start(wrong)
	options.AgentUser = ""
	expect(t, options, map[string]string{"signer gate failed": "--url", "signer key warning": "--agent-user"})

	wrong.DID = "did:key:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK"
	wrong.Key = signer.LocalKey(devnet.Faucet.Key)
	gt.Must(t, os.Chmod(password, 0o644))
	start(wrong)
	expect(t, options, map[string]string{"signer did failed": guard.DID, "signer wallet warning": "add", "signer key failed": "chmod 600"})
}
