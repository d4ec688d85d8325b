//go:build interop

package interop

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// machineAsset is what the wallet of TestLedger has a budget of.
type machineAsset struct {
	symbol   string
	inConfig any
	whole    func(int64) *big.Int
	paying   func(amount *big.Int) gt.Tx
	// taken rises by what leaves the wallet, fees apart.
	taken func() *big.Int
	// setFailing makes every payment revert, or succeed again.
	setFailing func(bool)
}

func (s *machine) token() machineAsset {
	return machineAsset{
		symbol: "USDC", inConfig: usdc, whole: dollars,
		paying:     func(amount *big.Int) gt.Tx { return transfer(usdc, friend, amount) },
		taken:      func() *big.Int { return new(big.Int).Neg(s.held(usdc, s.wallet.address)) },
		setFailing: func(fails bool) { s.send(relayer, call(usdc, "setPaused(bool)", fails)) },
	}
}

// coin moves with no log, so the guard has less to go by.
func (s *machine) coin() machineAsset {
	payee := common.HexToAddress("0xc01dc01dc01dc01dc01dc01dc01dc01dc01dc01d")
	return machineAsset{
		symbol: "ETH", inConfig: "native", whole: ether,
		paying: func(amount *big.Int) gt.Tx { return gt.Tx{To: payee, Value: amount} },
		taken:  func() *big.Int { return must(shared.eth.BalanceAt(s.t.Context(), payee, nil)) },
		setFailing: func(fails bool) {
			const reverting = "0x5f5ffd"
			code := "0x"
			if fails {
				code = reverting
			}
			s.rpc(nil, "anvil_setCode", payee, code)
			s.mineEmpty(1)
		},
	}
}
