package digest

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// The hashes are those of viem's getUserOperationHash.
func TestTheHashLeavesOutThePaymastersSignature(t *testing.T) {
	const (
		unsigned = "0xdd9df1c06836513203a8725864de5b50e0bb95b67f74a41a81756dc259f89594"
		signed   = "0x9b57ff3cabcecafbfa934d10e4d089786d57a804d40417343e22b32290bc8b0f"
	)
	data := slices.Concat(common.Address{0xbb}.Bytes(), make([]byte, 32), []byte{1})
	for name, tc := range map[string]struct {
		paymasterAndData []byte
		want             string
	}{
		"no signature":    {data, unsigned},
		"a signature":     {WithPaymasterSignature(data, []byte{0x12, 0x34}), signed},
		"from typed data": {FromSignedPaymasterData(slices.Concat(data, signatureMarker)), signed},
		"with no marker":  {FromSignedPaymasterData(data), unsigned},
	} {
		op := &verdict.UserOperation{
			EntryPoint: common.HexToAddress("0x433709009B8330FDa32311DF1C2AFA402eD8D009"),
			Sender:     common.Address{0xaa}, PaymasterAndData: tc.paymasterAndData,
		}
		if got := UserOperation(1, EntryPoint09, op).Hex(); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}
