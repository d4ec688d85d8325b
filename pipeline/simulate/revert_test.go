package simulate

import (
	"slices"
	"testing"

	gethabi "github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
)

func TestRevertReasonsAreThoseOfGeth(t *testing.T) {
	errorSelector := common.FromHex("0x08c379a0")
	panicSelector := common.FromHex("0x4e487b71")
	samples := [][]byte{
		nil,
		slices.Concat(errorSelector, words(32, 2), []byte("no"), make([]byte, 30)),
		slices.Concat(errorSelector, words(64, 0, 2), []byte("no padding, and a gap")),
		slices.Concat(errorSelector, words(0)),
		slices.Concat(errorSelector, words(32, 1<<62)),
		slices.Concat(errorSelector, words(1<<62, 0)),
		slices.Concat(panicSelector, words(1, 1)),
		slices.Concat(panicSelector, common.Hash{0: 1, 31: 1}.Bytes()),
		slices.Concat([]byte("else"), words(32, 0)),
	}
	for code := range int64(0x60) {
		samples = append(samples, slices.Concat(panicSelector, words(code)))
	}
	for _, sample := range samples {
		// Each is also tried cut off, at every length.
		for length := range len(sample) + 1 {
			data := sample[:length]
			want, err := gethabi.UnpackRevert(data)
			got, ok := revertReason(data)
			if got != want || ok != (err == nil) {
				t.Errorf("%#x: got %q and %t, want %q and the error %v", data, got, ok, want, err)
			}
		}
	}
}
