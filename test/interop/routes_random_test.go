//go:build interop

package interop

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/test/decoded"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var (
	routeSeed  = flag.Uint64("routes.seed", 1, "the seed of TestRandomRoutes")
	routeCount = flag.Int("routes.count", 1500, "how many routes TestRandomRoutes tries at each router")
)

// TestRandomRoutes changes honest routes at random, and has the real routers run them. Whatever goes through must leave the
// wallet with no less of any asset than its reading promises, which is its enforced minimums less all that it can give.
func TestRandomRoutes(t *testing.T) {
	m := onMainnet(t)
	for name, router := range map[string]routeMaker{"the Universal Router": universalRoutes(), "SwapRouter02": v3Routes()} {
		m.run(name, func(m *mainnet) {
			random := rand.New(rand.NewPCG(*routeSeed, 0))
			credited := 0
			for range *routeCount {
				moves := router.draw(random)
				tx := router.send(moves).Paying(pick(random, common.Big0, coinOfLot, coinOfLot))
				if m.holdToItsReading(t, tx, moves) {
					credited++
				}
			}
			m.t.Logf("%d routes went through with a minimum that counts", credited)
			if credited < *routeCount/20 {
				m.t.Errorf("only %d routes went through with a minimum that counts", credited)
			}
		})
	}
}

// holdToItsReading reports whether the route went through with a minimum that counts.
func (m *mainnet) holdToItsReading(t *testing.T, tx gt.Tx, moves []move) bool {
	changes, succeeded := m.balanceChanges(tx)
	if !succeeded {
		return false
	}
	promised, isCredited := promisedChanges(decoded.Call(t, tx.To, tx.Value.Uint64(), tx.Data).Meaning)
	for asset, least := range promised {
		if changes[asset].Cmp(least) < 0 {
			m.t.Errorf("with %s wei, %s changes by %s and not by %s: %s", tx.Value, asset, changes[asset], least, moves)
		}
	}
	return isCredited
}

// move is a step of a route, with a name to report it by.
type move struct {
	name string
	step
	// isV4 marks an action of V4. Those that follow each other go into one command.
	isV4 bool
}

func (m move) String() string { return m.name + ";" }

// routeMaker knows the steps of one router, and the honest routes that it starts from.
type routeMaker struct {
	moves  []move
	honest []string
	send   func([]move) gt.Tx
}

func (r *routeMaker) add(s step, isV4 bool, name ...any) {
	r.moves = append(r.moves, move{name: strings.TrimSpace(fmt.Sprintln(name...)), step: s, isV4: isV4})
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

// draw makes up to three changes to an honest route.
func (r routeMaker) draw(random *rand.Rand) []move {
	var moves []move
	for name := range strings.SplitSeq(pick(random, r.honest...), "; ") {
		moves = append(moves, r.moves[slices.IndexFunc(r.moves, func(m move) bool { return m.name == name })])
	}
	for range 1 + random.IntN(3) {
		at := random.IntN(len(moves))
		switch random.IntN(5) {
		case 0:
			other := random.IntN(len(moves))
			moves[at], moves[other] = moves[other], moves[at]
		case 1:
			verb, _, _ := strings.Cut(moves[at].name, " ")
			alike := slices.DeleteFunc(slices.Clone(r.moves), func(m move) bool { return !strings.HasPrefix(m.name, verb) })
			moves[at] = pick(random, alike...)
		case 2:
			moves = slices.Insert(moves, random.IntN(len(moves)+1), moves[at])
		default:
			moves = slices.Insert(moves, random.IntN(len(moves)+1), pick(random, r.moves...))
		}
	}
	return moves
}

// promisedChanges returns the least by which a reading has each balance of the wallet change. The wrapped coin counts as the coin.
func promisedChanges(meaning job.Meaning) (least map[common.Address]verdict.Amount, isCredited bool) {
	least = map[common.Address]verdict.Amount{usdc: {}, native: {}}
	add := func(asset verdict.Asset, amount verdict.Amount) {
		address := asset.Address()
		if address == weth {
			address = native
		}
		least[address] = least[address].Plus(amount)
	}
	for _, ceiling := range meaning.Ceilings {
		add(ceiling.Asset, ceiling.Most.Neg())
	}
	for _, exchange := range meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			add(outlay.Asset, outlay.Most.Neg())
		}
		for _, receipt := range exchange.Gets {
			enforced := receipt.Least.Minus(receipt.Unchecked)
			if receipt.To == decoded.Wallet && !receipt.Refund && enforced.Sign() > 0 {
				add(receipt.Asset, enforced)
				isCredited = true
			}
		}
	}
	return least, isCredited
}

// balanceChanges has the node run a transaction for a rich wallet that lets the routers take all. Nothing is mined.
func (m *mainnet) balanceChanges(tx gt.Tx) (changes map[common.Address]verdict.Amount, succeeded bool) {
	wallet := decoded.Wallet
	calls := []gt.Tx{mintTo(usdc, wallet, dollars(1000)), {To: weth, Value: ether(1)}}
	for _, token := range []common.Address{usdc, weth} {
		calls = append(calls, approve(token, tx.To, abi.MaxUint256), approve(token, permit2, abi.MaxUint256),
			permit2Approve(token, tx.To, maxUint160, never))
	}
	calls = append(calls, tx, call(usdc, "balanceOf(address)", wallet), call(weth, "balanceOf(address)", wallet),
		call(multicall3, "getEthBalance(address)", wallet))
	var args list
	for _, next := range calls {
		args = append(args, object{"from": wallet, "to": next.To, "data": next.Data, "value": quantity(next.Value), "gas": "0x200000"})
	}
	var blocks []struct {
		Calls []struct {
			Status     hexutil.Uint64
			ReturnData hexutil.Bytes
		}
	}
	block := object{"calls": args, "stateOverrides": object{wallet.Hex(): object{"balance": quantity(ether(2))}}}
	m.rpc(&blocks, "eth_simulateV1", object{"blockStateCalls": list{block}}, "latest")
	results := blocks[0].Calls[len(calls)-4:]
	balance := func(i int) verdict.Amount { return verdict.NewAmount(new(big.Int).SetBytes(results[i].ReturnData)) }
	return map[common.Address]verdict.Amount{
		usdc:   balance(1).Minus(verdict.NewAmount(dollars(1000))),
		native: balance(2).Plus(balance(3)).Minus(verdict.NewAmount(ether(2))),
	}, results[0].Status == 1
}
