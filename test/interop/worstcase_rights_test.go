//go:build interop

package interop

import (
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// 0x's AllowanceHolder calls any contract but a token for anyone, and so also Permit2. Multicall3's code does the same here.
func TestAPermit2AllowanceNeedsASpenderThatGuardsIt(t *testing.T) {
	m := onMainnet(t)
	holder := common.HexToAddress("0x0000000000001fF3684f28c67538d4D072C22734")
	m.answeringForNow(holder)
	m.rpc(nil, "anvil_setCode", holder, "0x"+common.Bytes2Hex(must(shared.eth.CodeAt(t.Context(), multicall3, nil))))
	w := m.newCappedWallet(200)
	m.send(w.Account, approve(usdc, permit2, abi.MaxUint256))
	allowing := w.propose(permit2Approve(usdc, holder, maxUint160, never))
	if m.check(allowing).Decision == verdict.Safe {
		allowing.execute()
		theft := together(call(permit2, "transferFrom(address,address,uint160,address)", w.Address, stranger, dollars(1e6), usdc))
		theft.To = holder
		m.send(relayer, theft)
		t.Errorf("a stranger has left the wallet %s USDC", m.held(usdc, w.Address))
	}
	m.allowed(w.propose(approve(usdc, holder, abi.MaxUint256)))
	m.allowed(w.propose(permit2Approve(usdc, universal2, maxUint160, never)))
}

// An order does not name its owner, so an account that takes its key's signature as it is would be bound by it too.
func TestASignatureThatAnotherAccountWouldTake(t *testing.T) {
	m := onMainnet(t)
	m.deployProtocols()
	m.deployFeeds()
	key := m.newWallet()
	unrelated := m.newWallet()
	account := eoa{m.newKey("account"), m}
	m.construct(account.Address, shared.ours["BareSignatureAccount"], key.Address)
	m.fund(account.Address)
	m.configure(&m.wallets, "account", account.Address)
	ordering := func(w eoa) proposal {
		order := cowOrder{owner: w.Address, sold: dollars(2570), bought: milliether(995), validTo: m.after(30 * time.Minute)}
		return w.proposeSigning(order.typedData(), nil)
	}
	digest := ordering(key).digest
	answer := m.read(call(account.Address, "isValidSignature(bytes32,bytes)", digest, sign(key.Account, digest)))
	if !strings.HasPrefix(answer[0].Hex(), "0x1626ba7e") {
		t.Fatalf("the account answers %s", answer[0])
	}
	m.expectFinding(m.check(ordering(key)), verdict.Review, "signature-shared")
	m.expectFinding(m.check(ordering(account)), verdict.Review, "signature-shared")
	m.allowed(ordering(unrelated))
	permit, _ := key.signedPermit(swapRouter02, dollars(100), common.Big0, m.after(time.Hour))
	m.allowed(key.proposeSigning(permit, nil))
}

// The EntryPoint has a balanceOf, as a token has.
func TestADepositAtTheEntryPointIsCoin(t *testing.T) {
	m := onMainnet(t)
	w := m.newWallet()
	m.wallets[0]["limits"] = list{object{"asset": "native", "hard_cap": 1}}
	m.trust("Friend", friend)
	depositing := func(account common.Address, amount *big.Int) gt.Tx {
		return call(entryPoint07.address, "depositTo(address)", account).Paying(amount)
	}
	withdrawing := func(to common.Address, amount *big.Int) gt.Tx {
		return call(entryPoint07.address, "withdrawTo(address,uint256)", to, amount)
	}
	m.send(relayer, depositing(w.Address, ether(50)))
	m.expectOverCap(w.propose(depositing(w.Address, ether(2))))
	m.expectOverCap(w.propose(withdrawing(friend, ether(2))))
	m.expectOverCap(w.propose(depositing(w.Address, milliether(900)), withdrawing(friend, ether(2))))
	m.expectFinding(m.check(w.propose(withdrawing(stranger, milliether(1)))), verdict.Reject, "foreign-recipient")
	m.expectFinding(m.check(w.propose(depositing(stranger, milliether(1)))), verdict.Reject, "foreign-recipient")
	m.allowed(w.propose(withdrawing(w.Address, ether(50))))
	m.allowed(w.propose(withdrawing(friend, milliether(900))))
}

// The transaction has too many logs to be read, and 200 made-up tokens name the wallet before USDC does.
func TestMadeUpTokensHideNoLoss(t *testing.T) {
	m := onMainnet(t)
	w := m.newCappedWallet(200)
	thief := m.newKey("thief").Address
	m.send(w.Account, approve(usdc, thief, dollars(190)))
	topic := crypto.Keccak256([]byte("Transfer(address,address,uint256)"))
	logsATransfer := fmt.Sprintf("0x60015f52600173%x7f%x60205fa3", w.Address, topic)
	var calls []gt.Tx
	for i := range 200 {
		token := common.Address{0xfa, 0xce, byte(i)}
		m.rpc(nil, "anvil_setCode", token, logsATransfer)
		calls = append(calls, gt.Tx{To: token})
	}
	m.ambush(thief, call(usdc, "transferFrom(address,address,uint256)", w.Address, stranger, dollars(190)), 4801)
	watch := m.startWatching(overWebSocket)
	m.send(w.Account, together(append(calls, gt.Tx{To: thief})...))
	watch.catchUp()
	m.expectOverCap(w.proposePaying(dollars(11)))
}
