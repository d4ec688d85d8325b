//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
)

const (
	poolFee = 3000
	never   = 1 << 40 // as a deadline
)

const (
	createPool        = "createAndInitializePoolIfNecessary(address,address,uint24,uint160)"
	mintPosition      = "mint((address,address,uint24,int24,int24,uint256,uint256,uint256,uint256,address,uint256))"
	increaseLiquidity = "increaseLiquidity((uint256,uint256,uint256,uint256,uint256,uint256))"
	decreaseLiquidity = "decreaseLiquidity((uint256,uint128,uint256,uint256,uint256))"
	collectFees       = "collect((uint256,address,uint128,uint128))"
)

var maxUint128 = new(big.Int).Rsh(abi.MaxUint256, 128)

type uniswapV3 struct{ factory, router common.Address }

// deployUniswapV3 deploys Uniswap's own contracts, with pools that price 1 WETH
// at 2500 USDC and at 2500 DAI.
func (a anvil) deployUniswapV3() uniswapV3 {
	const periphery = "@uniswap/v3-periphery/artifacts/contracts/"
	factory := a.deploy("@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json")
	router := a.deploy(periphery+"SwapRouter.sol/SwapRouter.json", "constructor(address,address)", factory, wrapped)
	positions := a.deploy(periphery+"NonfungiblePositionManager.sol/NonfungiblePositionManager.json",
		"constructor(address,address,address)", factory, wrapped, common.Address{})

	a.send(wrapped, "approve(address,uint256)", positions, abi.MaxUint256)
	for token, amount := range map[common.Address]*big.Int{usdc: dollars(1_250_000), dai: ether(1_250_000)} {
		token0 := token
		token1 := wrapped
		amount0 := amount
		amount1 := ether(500)
		if token0.Cmp(token1) > 0 {
			token0, token1 = token1, token0
			amount0, amount1 = amount1, amount0
		}
		a.send(token, "approve(address,uint256)", positions, abi.MaxUint256)
		a.send(positions, createPool, token0, token1, poolFee, sqrtPrice(amount0, amount1))
		a.send(positions, mintPosition,
			fmt.Sprintf("(%s,%s,%d,-887220,887220,%s,%s,0,0,%s,%d)", token0, token1, poolFee, amount0, amount1, friend, never))
	}
	return uniswapV3{factory, router}
}

func sqrtPrice(amount0, amount1 *big.Int) *big.Int {
	price := new(big.Int).Lsh(amount1, 192)
	return price.Sqrt(price.Div(price, amount0))
}

func v3Path(tokens ...common.Address) string {
	var path strings.Builder
	path.WriteString(tokens[0].Hex())
	for _, token := range tokens[1:] {
		fmt.Fprintf(&path, "%06x%x", poolFee, token)
	}
	return path.String()
}

func (a anvil) exactInput(path string, amount, minimum *big.Int) []byte {
	params := fmt.Sprintf("(%s,%s,%d,%s,%s)", path, wallet, never, amount, minimum)
	return a.calldata("exactInput((bytes,address,uint256,uint256,uint256))", params)
}
