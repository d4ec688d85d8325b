package scenarios

import (
	"testing"

	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// MetaMask reads any text of hex digits as bytes, and pads an odd number of them. One hash in 16 starts with a zero.
func TestAHashWithoutItsLeadingZeroIsStillAHash(t *testing.T) {
	t.Parallel()
	guard := guardOn(t, "ethereum", gt.StartNode(t, devnet.Options{ChainID: 1}).URL, usdc)
	const digits = "c8aff950685c2ed4bc3174f3472287b56d9517b9c948127319a09a7a36deac8"
	for _, text := range []string{"0" + digits, digits} {
		v := guard.Check(t, map[string]any{"method": "personal_sign", "params": []any{text, wallet}})
		gt.Expect(t, v, verdict.Reject, "blind-hash")
	}
}
