package request

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
)

func TestASmallGzipRequestStaysSmall(t *testing.T) {
	const parties = `"chainId":1,"from":"0x1111111111111111111111111111111111111111","to":"0x2222222222222222222222222222222222222222"`
	zeros := func(bytes int) string {
		return parties + `,"dataGzipBase64":` + gzipped("0x"+strings.Repeat("00", bytes))
	}
	var payroll strings.Builder
	for i := range 3000 {
		payee := sha256.Sum256(fmt.Append(nil, i))
		fmt.Fprintf(&payroll, "a9059cbb%024x%x%064x", 0, payee[:20], 1_000_000)
	}
	for name, tc := range map[string]struct {
		members   string
		isRefused bool
	}{
		"half a megabyte of zeros":      {zeros(500_000), true},
		"the same, in gzip within gzip": {`"txGzipBase64":` + gzipped(`{`+zeros(500_000)+`}`), true},
		"a short run of zeros":          {zeros(30_000), false},
		"three thousand real transfers": {parties + `,"dataGzipBase64":` + gzipped("0x"+payroll.String()), false},
	} {
		_, err := Parse([]byte("{"+tc.members+"}"), Context{Chains: chain.Known(), Policy: new(policy.Policy)})
		isRefused := err != nil && strings.Contains(err.Error(), "send it without gzip")
		failsOtherwise := err != nil && !isRefused
		if isRefused != tc.isRefused || failsOtherwise {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
