//go:build interop

package interop

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// A market of Compound is also the token of its deposits, which a manager can move like any other.
func TestADepositAtCompoundCountsAsItsAssetWhenItIsSignedAway(t *testing.T) {
	m := onMainnet(t)
	m.deployLenders()
	m.lend("a Permit2 transfer", func(r lendingRun) {
		r.deployFeeds()
		r.limitDollars(r.me, object{"per_day": 100})
		r.trust("Settler", relayer.Address)
		r.trust("Permit2", permit2)
		r.does("Supply", approve(usdc, compoundMarket, abi.MaxUint256),
			call(compoundMarket, "supply(address,uint256)", usdc, dollars(10_000)))
		r.does("manage", approve(compoundMarket, permit2, abi.MaxUint256))
		signingAway := func(amount *big.Int) proposal {
			message := permit2TransferMessage(relayer.Address, amount, 0, r.after(time.Hour))
			message["permitted"] = object{"token": compoundMarket, "amount": amount.String()}
			const primary = "PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline)"
			return r.sender.(eoa).proposeSigning(typedData(permit2Domain, message, primary, tokenPermissionsStruct), nil)
		}

		gt.Expect(r.t, r.dryRun(signingAway(dollars(99))), verdict.Safe)
		r.expectOverLimit(signingAway(dollars(2400)), verdict.Review, "$2400.00")
	})
}
