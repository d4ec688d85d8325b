package doctor

import (
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestAConfigThatIsNotInForceFails(t *testing.T) {
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL)
	options := setUp(t, "%s", config)
	guard := gt.StartIn(t, options.Home, config)
	gt.WriteConfig(t, guard.ConfigPath(), config)
	options.Config.Path = guard.ConfigPath()
	expect(t, options, map[string]string{"guard config ok": "in force"})

	gt.WriteConfig(t, guard.ConfigPath(), config+"gate: {enabled: true}")
	expect(t, options, map[string]string{"guard config failed": "clearwatch reload"})
	gt.Must(t, guard.Reload(config+"hosts: [guard.example]"))
	expect(t, options, map[string]string{"guard config failed": "restart"})

	options.Config.Path = "/elsewhere/clearwatch.yaml"
	expect(t, options, map[string]string{"guard config failed": "runs with " + guard.ConfigPath()})
}
