package store

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

// spendingBucket has what really left the operator's wallets and arrived in them.
var spendingBucket = []byte("spending")

// The first byte of a key in spendingBucket says what it has. The letters and the layout of the keys are part of the file format.
const (
	movedTable        = 'b' // a MovedBlock, by its chain, time and number
	dayTotalsTable    = 'd' // the Sums of each day, wallet, chain, asset and agent
	partyTotalsTable  = 'p' // the same, for each counterparty
	periodTotalsTable = 'q' // the same, for each counterparty and period of daysInPeriod, under the period's first day
	tokensTable       = 't' // the description of each asset, by chain
	coinTable         = 'c' // a CoinBalance for each chain and wallet
	watchedTable      = 'w' // the Spans of each chain and wallet
)

// Direction says which way a movement went.
type Direction string

// The directions.
const (
	In  Direction = "in"
	Out Direction = "out"
	Fee Direction = "fee"
)

// Movement is an amount that left a wallet, or arrived in it.
type Movement struct {
	Wallet    common.Address `json:"wallet"`
	Asset     verdict.Asset  `json:"asset,omitzero"`
	Direction Direction      `json:"direction"`
	Amount    verdict.Amount `json:"amount"`
	// Dollars is nil if the asset had no price.
	Dollars *verdict.Amount `json:"dollars,omitempty"`
	// These are not set where they are not known.
	Counterparty common.Address `json:"counterparty,omitzero"`
	Agent        string         `json:"agent,omitempty"`
	TxHash       common.Hash    `json:"txHash,omitzero"`
}

// Change is what the movement did to the balance.
func (m Movement) Change() verdict.Amount {
	if m.Direction == In {
		return m.Amount
	}
	return m.Amount.Neg()
}

// MovedBlock is the movements of one block.
type MovedBlock struct {
	ChainID   uint64     `json:"chainId"`
	Number    uint64     `json:"number"`
	Time      uint64     `json:"time"`
	Movements []Movement `json:"movements"`
}

// CoinBalance is what a wallet holds of the coin, going by one reading of its balance and all the movements after it.
type CoinBalance struct {
	// Since is that of the Span that it belongs to, and ReadAt is the block of the reading.
	Since  uint64         `json:"since"`
	ReadAt uint64         `json:"readAt"`
	Amount verdict.Amount `json:"amount"`
}

func chainKey(table byte, chainID uint64, parts ...[]byte) []byte {
	return slices.Concat([]byte{table}, numberKey(chainID), slices.Concat(parts...))
}

// key sorts a chain's blocks by time, and so also by number, as no block is dated before its parent.
func (b MovedBlock) key() []byte {
	return chainKey(movedTable, b.ChainID, numberKey(b.Time), numberKey(b.Number))
}

func (v View) spending() *bolt.Bucket { return v.bolt.Bucket(spendingBucket) }

// LastMoved returns the newest block of a chain that has movements. It has none if there is no such block.
func (v View) LastMoved(chainID uint64) (block MovedBlock, err error) {
	cursor := v.spending().Cursor()
	key, _ := cursor.Seek(chainKey(movedTable, chainID+1))
	var value []byte
	if key == nil {
		key, value = cursor.Last()
	} else {
		key, value = cursor.Prev()
	}
	if bytes.HasPrefix(key, chainKey(movedTable, chainID)) {
		err = json.Unmarshal(value, &block)
	}
	return block, err
}

// AddMovements adds to what a block has, and describes the tokens that it is given. The caller must not give a movement twice.
func (tx Tx) AddMovements(block MovedBlock, tokens []verdict.Token) error {
	for _, token := range tokens {
		if err := put(tx.spending(), chainKey(tokensTable, block.ChainID, token.Asset[:]), token); err != nil {
			return err
		}
	}
	if err := tx.count(block, false); err != nil {
		return err
	}
	earlier, err := get[MovedBlock](tx.spending(), block.key())
	if err != nil {
		return err
	}
	block.Movements = slices.Concat(earlier.Movements, block.Movements)
	return put(tx.spending(), block.key(), block)
}

// UndoMovements takes back the movements of a block, and of all after it.
func (tx Tx) UndoMovements(chainID, firstBlock uint64) error {
	for {
		block, err := tx.LastMoved(chainID)
		if err != nil {
			return err
		}
		if len(block.Movements) == 0 || block.Number < firstBlock {
			break
		}
		if err := errors.Join(tx.count(block, true), tx.spending().Delete(block.key())); err != nil {
			return err
		}
	}
	var stale [][]byte
	err := each(tx.spending(), chainKey(coinTable, chainID), func(key []byte, balance CoinBalance) {
		if balance.ReadAt >= firstBlock {
			stale = append(stale, key)
		}
	})
	for _, key := range stale {
		err = errors.Join(err, tx.spending().Delete(key))
	}
	return err
}

// count adds a block's movements to the totals and to the balances of the coin, or takes them out again.
func (tx Tx) count(block MovedBlock, isUndone bool) error {
	for _, movement := range block.Movements {
		sums := sumsOf(movement)
		change := movement.Change()
		if isUndone {
			sums = sums.negated()
			change = change.Neg()
		}
		if err := tx.addToTotals(lineOf(block, movement), sums); err != nil {
			return err
		}
		if movement.Asset.IsToken() {
			continue
		}
		balance, err := tx.CoinBalance(block.ChainID, movement.Wallet)
		if err == nil && balance != nil && block.Number > balance.ReadAt {
			balance.Amount = balance.Amount.Plus(change)
			err = tx.PutCoinBalance(block.ChainID, movement.Wallet, *balance)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx Tx) addToTotals(line Line, change Sums) error {
	return errors.Join(
		tx.addToTotal(line.key(dayTotalsTable), change),
		tx.addToTotal(line.key(partyTotalsTable), change),
		tx.addToTotal(line.periodKey(), change),
	)
}

func (tx Tx) addToTotal(key []byte, change Sums) error {
	total, err := get[Sums](tx.spending(), key)
	if err != nil {
		return err
	}
	total = total.plus(change)
	if total.Movements == 0 {
		return tx.spending().Delete(key)
	}
	return put(tx.spending(), key, total)
}

// CoinBalance returns nil for a wallet whose balance has not been read.
func (v View) CoinBalance(chainID uint64, wallet common.Address) (*CoinBalance, error) {
	return get[*CoinBalance](v.spending(), chainKey(coinTable, chainID, wallet[:]))
}

// PutCoinBalance stores a reading, to which later movements are added.
func (tx Tx) PutCoinBalance(chainID uint64, wallet common.Address, balance CoinBalance) error {
	return put(tx.spending(), chainKey(coinTable, chainID, wallet[:]), balance)
}

// MovedToken describes an asset that has moved. It has only the asset if the node never said more.
func (v View) MovedToken(chainID uint64, asset verdict.Asset) (verdict.Token, error) {
	token, err := get[verdict.Token](v.spending(), chainKey(tokensTable, chainID, asset[:]))
	token.Asset = asset
	return token, err
}
