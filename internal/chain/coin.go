package chain

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/verdict"
)

// CoinPayment is a movement of the coin in a mined transaction.
type CoinPayment struct {
	TxHash common.Hash
	From   common.Address
	To     common.Address
	Amount verdict.Amount
	// IsFall is set if all that is known is how far the transaction lowered the balance, fees included.
	IsFall bool `json:",omitzero"`
}

// CoinLogger is the address under which a chain logs every movement of the coin as a Transfer, from Amsterdam on (EIP-7708).
var CoinLogger = params.SystemAddress

// LogsCoin reports whether a block's receipts show every movement of the coin.
func (n *Network) LogsCoin(block *Header) bool { return n.Rules(block).AmsterdamTime != nil }

// LoggedPayments returns the movements of the coin that the transaction's receipt shows.
func (tx MinedTx) LoggedPayments() []CoinPayment {
	var payments []CoinPayment
	for _, log := range tx.Receipt.Logs {
		if log.Address != CoinLogger || !log.IsTransfer() {
			continue
		}
		payments = append(payments, CoinPayment{
			TxHash: tx.Transaction.Hash,
			From:   common.BytesToAddress(log.Topics[1][:]),
			To:     common.BytesToAddress(log.Topics[2][:]),
			Amount: verdict.NewAmount(log.Amount()),
		})
	}
	return payments
}

// rereadPause is long enough for anvil to finish a block.
const rereadPause = 100 * time.Millisecond

// CoinChange returns how a block changed an address's balance. A change below
// least is read a second time, and neither read is cached: while anvil mines a block,
// it can give that block's balance for the one before.
func (c *Client) CoinChange(ctx context.Context, address common.Address, block Header, least verdict.Amount) (verdict.Amount, error) {
	change, err := c.readCoinChange(ctx, address, block)
	if err != nil || change.Cmp(least) >= 0 {
		return change, err
	}
	time.Sleep(rereadPause)
	return c.readCoinChange(ctx, address, block)
}

// SettledBalances is a second read of balances that were not as expected, for the reason that CoinChange gives.
// It leaves out those that the node does not give.
func (c *Client) SettledBalances(ctx context.Context, addresses []common.Address, block common.Hash) map[common.Address]verdict.Amount {
	time.Sleep(rereadPause)
	balances := make([]hexutil.Big, len(addresses))
	calls := make([]*Call, len(addresses))
	for i, address := range addresses {
		calls[i] = &Call{Method: "eth_getBalance", Params: []any{address, BlockParam{Hash: block}}, Result: &balances[i]}
	}
	// Each call keeps its own failure.
	_ = c.Try(ctx, calls...)
	settled := map[common.Address]verdict.Amount{}
	for i, address := range addresses {
		if calls[i].isAnswered() {
			settled[address] = amountOrZero(&balances[i])
		}
	}
	return settled
}

func (c *Client) readCoinChange(ctx context.Context, address common.Address, block Header) (verdict.Amount, error) {
	var before, after hexutil.Big
	err := c.Batch(ctx,
		&Call{Method: "eth_getBalance", Params: []any{address, BlockParam{Hash: block.ParentHash}}, Result: &before},
		&Call{Method: "eth_getBalance", Params: []any{address, BlockParam{Hash: block.Hash}}, Result: &after},
	)
	return amountOrZero(&after).Minus(amountOrZero(&before)), err
}
