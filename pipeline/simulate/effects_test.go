package simulate_test

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/pipeline/simulate"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// Each transaction is simulated, then mined, and then read from its receipt.
func TestARunAndAReceiptShowWhatIsMined(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	wrapped := devnet.At("Wrapped")
	collection := devnet.At("Collection")
	editions := devnet.At("Editions")
	f.node.Do(t, token, mint, wallet, 100)
	f.node.Do(t, collection, mint, wallet, 7)
	f.node.Do(t, editions, "mint(address,uint256,uint256)", wallet, 1, 10)
	f.node.Do(t, editions, "mint(address,uint256,uint256)", wallet, 2, 10)
	failingRefund := []byte(devnet.Calldata("refundThenFail(address)", wallet))
	ids := []*big.Int{big.NewInt(1), big.NewInt(2)}
	amounts := []*big.Int{big.NewInt(3), big.NewInt(4)}

	for _, tc := range []struct {
		name string
		tx   gt.Tx
		want []string
	}{
		{"a payment", gt.Tx{To: friend, Value: big.NewInt(5)}, []string{change(coin, -5)}},
		{"a token", gt.Call(token, transfer, friend, 30), []string{change(token, -30)}},
		{"a wrap", gt.Call(wrapped, "deposit()").Paying(big.NewInt(9)), []string{change(coin, -9), change(wrapped, 9)}},
		{"an unwrap", gt.Call(wrapped, "withdraw(uint256)", 4), []string{change(coin, 4), change(wrapped, -4)}},
		{
			"a refund that is undone",
			gt.Call(gadget, "attempt(address,bytes)", gadget, failingRefund).Paying(big.NewInt(6)),
			[]string{change(coin, -6)},
		},
		{"coin that a contract pays", gt.Call(gadget, "sweep(address,uint256)", wallet, 2), []string{change(coin, 2)}},
		{
			"an NFT",
			gt.Call(collection, "transferFrom(address,address,uint256)", wallet, friend, 7),
			[]string{itemChange(collection, 7, -1)},
		},
		{
			"a batch of editions",
			gt.Call(editions, "safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)", wallet, friend, ids, amounts, []byte{}),
			[]string{itemChange(editions, 1, -3), itemChange(editions, 2, -4)},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			simulated := f.simulate(t, tc.tx)
			expectChanges(t, simulated, tc.want...)
			receipt := f.node.Mined(t, tc.tx)
			if simulated.Engine != verdict.LocalEngine || simulated.GasUsed != receipt.GasUsed {
				t.Errorf("%s counts %d gas, and the node %d", simulated.Engine, simulated.GasUsed, receipt.GasUsed)
			}
			read := f.readReceipt(t, tc.tx, receipt)
			expectChanges(t, read, tc.want...)
			paid := new(big.Int).Mul(receipt.EffectiveGasPrice, new(big.Int).SetUint64(receipt.GasUsed))
			expectAmount(t, "the fee in the receipt", read.Fee.Total, paid)
		})
	}
}

func TestBalancesCountWhereLogsLie(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	thief := devnet.At("ThiefToken")
	f.node.Do(t, thief, mint, wallet, 100)
	theft := f.simulate(t, gt.Call(thief, transfer, friend, 1))
	expectChanges(t, theft, change(thief, -100))
	holding, _ := theft.Holding(wallet, verdict.Token{Asset: verdict.Asset(thief)})
	expectAmount(t, "the logged change", *holding.Logged, big.NewInt(-1))

	gift := f.simulate(t, gt.Call(devnet.At("LiarToken"), "claim()"))
	expectChanges(t, gift)
	if transfers := gift.Accounts[0].Transfers; len(transfers) > 0 {
		t.Errorf("a gift that is only logged is shown as %v", transfers)
	}

	taxed := devnet.At("TaxToken")
	f.node.Do(t, taxed, mint, wallet, 100)
	payment := gt.Call(taxed, transfer, friend, 50)
	holding, _ = f.simulate(t, payment).Holding(friend, verdict.Token{Asset: verdict.Asset(taxed)})
	f.node.Mined(t, payment)
	expectAmount(t, "what arrives after the tax", holding.Delta, f.balanceOf(t, taxed, friend))
}

func TestApprovals(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	collection := devnet.At("Collection")
	f.node.Do(t, token, approve, friend, 5)
	f.node.Do(t, collection, mint, wallet, 7)
	f.node.Do(t, collection, approve, friend, 7)
	for _, tc := range []struct {
		name             string
		tx               gt.Tx
		kind             verdict.ApprovalKind
		previous, amount int64
	}{
		{"an allowance", gt.Call(token, approve, friend, 40), verdict.Allowance, 5, 40},
		{"an operator", gt.Call(collection, "setApprovalForAll(address,bool)", friend, true), verdict.Operator, 0, 1},
		{"the clearing of an approval of an NFT", gt.Call(collection, approve, common.Address{}, 7), verdict.OneNFT, 1, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			approvals := f.simulate(t, tc.tx).Accounts[0].Approvals
			if len(approvals) != 1 || approvals[0].Kind != tc.kind || approvals[0].Spender != friend {
				t.Fatalf("the approvals are %+v", approvals)
			}
			expectAmount(t, "the previous amount", approvals[0].Previous, big.NewInt(tc.previous))
			expectAmount(t, "the amount", approvals[0].Amount, big.NewInt(tc.amount))
		})
	}
}

// The drainer logs no approval, so only the slot that it changes shows that an allowance was spent.
func TestWhatAnUnreadCallTakesIsPutDownToIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	drainer := devnet.At("Drainer")
	f.node.Do(t, token, mint, wallet, 100)
	f.node.Do(t, token, approve, drainer, 500)
	f.node.Do(t, drainer, "aim(address)", token)
	result := f.run(t, jobOf(batch(gt.Call(token, transfer, friend, 30), gt.Call(drainer, "claimAirdrop()"))))
	expectChanges(t, result, change(token, -100))
	if len(result.Unstated) != 1 || result.Unstated[0].To != drainer || len(result.Unstated[0].Moves) != 1 {
		t.Fatalf("the unstated calls are %+v", result.Unstated)
	}
	expectAmount(t, "what the drainer takes", result.Unstated[0].Moves[0].Amount, big.NewInt(70))
	approvals := result.Accounts[0].Approvals
	if len(approvals) != 1 || approvals[0].Spender != drainer {
		t.Fatalf("the approvals are %+v", approvals)
	}
	expectAmount(t, "what is left of the allowance", approvals[0].Amount, big.NewInt(430))
}

func TestASafeTransactionRunsWithoutSignatures(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	safe, err := f.node.NewSafe(t.Context(), devnet.NewAccount("first owner"), devnet.NewAccount("second owner"))
	gt.Must(t, err)
	run := func(tx *verdict.SafeTx) *job.Simulation {
		return f.run(t, jobOf(verdict.Subject{Kind: verdict.SafeExecution, ChainID: chainID, SafeTx: tx}))
	}

	payment := run(safe.Tx(0, friend, big.NewInt(5), nil))
	expectChanges(t, payment, change(coin, -5))
	if payment.Fee != nil || payment.Curable {
		t.Errorf("the fee is %v, and curable is %t", payment.Fee, payment.Curable)
	}
	if later := run(safe.Tx(3, friend, big.NewInt(5), nil)); !later.Succeeded() || !later.Curable {
		t.Errorf("a later nonce gives %+v", later)
	}
	failure := run(safe.Tx(0, gadget, nil, devnet.Calldata("fail(string)", "closed")))
	if want := `it reverts with "closed"`; failure.Revert != want {
		t.Errorf("the reason is %q, want %q", failure.Revert, want)
	}
}

func TestAProxysNewImplementationIsAChangeOfControl(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	proxy := devnet.At("Proxy")
	controls := f.simulate(t, gt.Call(proxy, "point(bytes32,address)", chain.ImplementationSlot, gadget)).Control
	want := verdict.Control{Account: proxy, Kind: verdict.Implementation, Party: gadget}
	if len(controls) != 1 || controls[0] != want {
		t.Errorf("the changes of control are %+v", controls)
	}
}

func TestASignedPaymentIsTakenAsUsed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.node.Do(t, token, mint, wallet, 100)
	head, err := f.chains[chainID].Head(t.Context())
	gt.Must(t, err)
	j := jobOf(verdict.Subject{Kind: verdict.TypedData, ChainID: chainID, From: &wallet})
	j.Block = head
	j.Done = []string{job.Verify, job.Decode}
	payment := verdict.Transfer{Token: verdict.Token{Asset: verdict.Asset(token)}, From: wallet, To: friend, Amount: verdict.AmountOf(130)}
	j.Meaning = job.Meaning{Actors: []common.Address{wallet}, Transfers: []verdict.Transfer{payment}}
	j.Meaning.Payment = &job.Payment{Method: verdict.ByEIP3009}
	gt.Must(t, simulate.Stage{Chains: f.chains, Policy: f.policy}.Run(t.Context(), j))

	expectChanges(t, j.Simulation, change(token, -130))
	if j.Simulation.Engine != verdict.SignatureEngine || j.Simulation.Shortfall == nil {
		t.Fatalf("got %+v", j.Simulation)
	}
	expectAmount(t, "what the wallet has", j.Simulation.Shortfall.Has, big.NewInt(100))
}
