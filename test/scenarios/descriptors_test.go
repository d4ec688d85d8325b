package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestDescriptorsAreBoundToTheirContracts(t *testing.T) {
	t.Parallel()
	proxy := devnet.At("Proxy")
	diamond := devnet.At("Diamond")
	factory := devnet.At("Factory")
	node := gt.StartNode(t, devnet.Options{Code: map[common.Address][]byte{router: devnet.Code("Gadget")}})
	node.Do(t, proxy, "point(bytes32,address)", chain.ImplementationSlot, gadget)
	node.Do(t, diamond, "cut(address)", gadget)
	instance := common.BytesToAddress(node.Do(t, factory, "copy(address)", gadget).Logs[0].Topics[1][:])

	dir := t.TempDir()
	deployed := func(chainID int, address common.Address) string {
		return fmt.Sprintf(`"deployments": [{"chainId": %d, "address": %q}]`, chainID, address)
	}
	for name, binding := range map[string]string{
		"gadget": deployed(1337, gadget), "elsewhere": deployed(1, router),
		"copy": `"factory": {` + deployed(1337, factory) + `, "deployEvent": "Deployed(address indexed instance)"}`,
	} {
		gt.Must(t, os.WriteFile(filepath.Join(dir, name+".json"), fmt.Appendf(nil, `{"context": {"contract": {%s}}, "display": {"formats": {
			"readSlots(uint256 count)": {"intent": "Read", "interpolatedIntent": "Read {count} slots of the %s",
				"fields": [{"path": "count", "label": "Count", "format": "raw"}]}}}}`, binding, name), 0o600))
	}
	config := strings.Replace(gt.LocalConfig(node.URL), `registry: "off"`, fmt.Sprintf(`registry: "off", dirs: [%q]`, dir), 1)
	read := func(to common.Address) gt.Tx { return gt.Call(to, "readSlots(uint256)", 3) }

	runScenarios(t, gt.Start(t, config+"policy: {min_trust: local}"), map[string]scenario{
		"by address":       {read(gadget), safe, "", "", `"Read 3 slots of the gadget"`},
		"behind a proxy":   {read(proxy), safe, "", "", "of the gadget"},
		"behind a diamond": {read(diamond), safe, "", "", "of the gadget"},
		"by its factory":   {read(instance), safe, "", "", "of the copy"},
		"the same code, described for another chain": {read(router), review, "metadata-untrusted", "", "the unknown function"},
	})

	v := gt.Start(t, config+strictPolicy).Check(t, read(gadget))
	gt.Expect(t, v, review, "metadata-untrusted")
	if v.Calls[0].Trust != verdict.TrustLocal || !strings.HasSuffix(v.Evidence.Descriptors[0].ID, "gadget.json") {
		t.Errorf("by default a file gives %+v, from %+v", v.Calls, v.Evidence.Descriptors)
	}
}

// strictPolicy passes a call only if its description is believed.
const strictPolicy = "policy: {unknown_calls: review}\n"
