package safe

import (
	"bytes"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Each hash is what that version's own getTransactionHash answers.
func TestHash(t *testing.T) {
	filled := func(b byte) common.Address { return common.Address(bytes.Repeat([]byte{b}, 20)) }
	tx := &verdict.SafeTx{
		Safe:           filled(0x5a),
		To:             filled(0x11),
		Value:          verdict.AmountOf(1),
		Data:           common.FromHex("deadbeef"),
		Operation:      1,
		SafeTxGas:      verdict.AmountOf(2),
		BaseGas:        verdict.AmountOf(3),
		GasPrice:       verdict.AmountOf(4),
		GasToken:       filled(0x22),
		RefundReceiver: filled(0x33),
		Nonce:          verdict.AmountOf(5),
	}
	for i, vector := range []struct {
		version Version
		hash    string
	}{
		{"1.0.0", "0x570f9113397ad462b60867ce46e1fd71462d323038cf629104ae280d89247b05"},
		{"1.1.1", "0xab638e45209720d6fecf84ced7cf463b618c344d2123700802dd39178998a89b"},
		{"1.3.0", "0x0790712598f2fb0181e0a43f93a5ee6e9855570bec0cdeb12272661f0fc49848"},
		{"1.4.1", "0xbb7a095c490ee39ca1ec13107ed2b6ee382601c3ebbbdf0e0bb69e79d1423164"},
		{"1.5.0", "0xaebbf8ee199b786c49e8920ad17160bcca7794c0bee33fe7f65f4430255d3ef4"},
	} {
		tx.Safe[19] = byte(i)
		if got := Hash(tx, 8453, vector.version); got.Hex() != vector.hash {
			t.Errorf("%s: got %s, want %s", vector.version, got, vector.hash)
		}
	}
}

func FuzzSteps(f *testing.F) {
	entry := append(make([]byte, 84), 2, 0xab, 0xcd)
	f.Add(bytes.Repeat(entry, 2))
	f.Add(entry[:86])
	f.Add(append(make([]byte, 53), bytes.Repeat([]byte{0xff}, 40)...))
	f.Fuzz(func(t *testing.T, packed []byte) {
		steps, err := Steps(packed)
		size := 0
		for _, step := range steps {
			size += 85 + len(step.Data)
		}
		if (size == len(packed)) != (err == nil) {
			t.Fatalf("%d of %d bytes were read, and the error is %v", size, len(packed), err)
		}
	})
}
