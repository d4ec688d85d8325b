//go:build interop

package interop

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

var cowDomain = object{"name": "Gnosis Protocol", "version": "v2", "chainId": 1, "verifyingContract": cow}

// cowOrder sells USDC for WETH, which goes to its owner.
type cowOrder struct {
	owner        common.Address
	sold, bought *big.Int
	validTo      uint64
	inParts      bool
}

var cowAppData = common.Hash{1}

const cowOrderStruct = "Order(address sellToken,address buyToken,address receiver,uint256 sellAmount,uint256 buyAmount," +
	"uint32 validTo,bytes32 appData,uint256 feeAmount,string kind,bool partiallyFillable,string sellTokenBalance,string buyTokenBalance)"

func (o cowOrder) typedData() object {
	return typedData(cowDomain, object{
		"sellToken": usdc, "buyToken": weth, "receiver": common.Address{}, "sellAmount": o.sold.String(), "buyAmount": o.bought.String(),
		"validTo": o.validTo, "appData": cowAppData, "feeAmount": "0", "kind": "sell", "partiallyFillable": o.inParts,
		"sellTokenBalance": "erc20", "buyTokenBalance": "erc20",
	}, cowOrderStruct)
}

func (o cowOrder) uid(m *mainnet) hexutil.Bytes {
	return slices.Concat(viem[common.Hash](m, "hashTypedData", o.typedData()).Bytes(), o.owner[:], encode("uint256", o.validTo)[28:])
}

// settle returns a solver's call that takes an amount of the order at its limit price, and pays out of the settlement's own balance.
// The settlement then makes any further calls.
func (o cowOrder) settle(amount *big.Int, signature hexutil.Bytes, further ...gt.Tx) gt.Tx {
	const trade = "(uint256,uint256,address,uint256,uint256,uint32,bytes32,uint256,uint256,uint256,bytes)"
	flags := 0
	if o.inParts {
		flags = 2
	}
	selector := crypto.Keccak256([]byte("settle(address[],uint256[]," + trade + "[],(address,uint256,bytes)[][3])"))[:4]
	interactions := list{}
	for _, tx := range further {
		interactions = append(interactions, list{tx.To, 0, tx.Data})
	}
	// The three lists of interactions are encoded as a tuple of three lists is.
	const stages = "(bytes[],bytes[],(address,uint256,bytes)[])"
	arguments := encode("address[],uint256[],"+trade+"[],"+stages, list{usdc, weth}, list{o.bought, o.sold},
		list{list{0, 1, nil, o.sold, o.bought, o.validTo, cowAppData, 0, flags, amount, signature}}, list{list{}, list{}, interactions})
	return gt.Tx{To: cow, Data: slices.Concat(selector, arguments)}
}
