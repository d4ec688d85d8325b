package store

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	// sentBucket has each Sent, by its chain, sender, nonce, hash and item.
	sentBucket = []byte("sent")
	// sentByVerdictBucket is an index. Each key is a verdict's id, a zero byte, a digest and a key of sentBucket.
	sentByVerdictBucket = []byte("sent.verdicts")
	// sentByBlockBucket is an index. Each key is a chain, a block's number and a key of sentBucket.
	sentByBlockBucket = []byte("sent.blocks")
)

// Sent links something in a transaction to the verdict on it.
type Sent struct {
	verdict.Progress
	ChainID uint64         `json:"chainId"`
	From    common.Address `json:"from"` // the transaction's sender
	Nonce   uint64         `json:"nonce,string"`
	// Item tells apart the things that one transaction carries.
	Item   string      `json:"item"`
	Digest common.Hash `json:"digest"`
	// Subject is kept while a wallet's own transaction waits, since later ones run on top of it.
	Subject *verdict.Subject `json:"subject,omitempty"`
}

func nonceKey(chainID uint64, from common.Address, nonce uint64) []byte {
	return slices.Concat(numberKey(chainID), from[:], numberKey(nonce))
}

func (s Sent) key() []byte {
	return slices.Concat(nonceKey(s.ChainID, s.From, s.Nonce), s.TxHash[:], []byte(s.Item))
}

func (s Sent) bid() verdict.Amount {
	if s.Subject == nil {
		return verdict.Amount{}
	}
	return s.Subject.Bid()
}

func compareBids(a, b Sent) int {
	return a.bid().Cmp(b.bid())
}

// verdictPrefix starts the keys of sentByVerdictBucket that belong to one verdict.
func verdictPrefix(verdictID string) []byte {
	return slices.Concat([]byte(verdictID), []byte{0})
}

// blockPrefix starts the keys of sentByBlockBucket that belong to one block.
func blockPrefix(chainID, block uint64) []byte {
	return slices.Concat(numberKey(chainID), numberKey(block))
}

// SentWith returns all that has been seen with one nonce of a sender.
func (v View) SentWith(chainID uint64, from common.Address, nonce uint64) (list []Sent, err error) {
	err = each(v.bolt.Bucket(sentBucket), nonceKey(chainID, from, nonce), func(_ []byte, s Sent) { list = append(list, s) })
	return list, err
}

// linkedSendings returns the records that are linked to a verdict.
func linkedSendings(tx *bolt.Tx, verdictID string) (list []Sent, _ error) {
	cursor := tx.Bucket(sentByVerdictBucket).Cursor()
	prefix := verdictPrefix(verdictID)
	for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
		sent, err := get[Sent](tx.Bucket(sentBucket), key[len(prefix)+common.HashLength:])
		if err != nil {
			return nil, err
		}
		list = append(list, sent)
	}
	return list, nil
}

// WasSent reports whether a transaction has been seen for a verdict.
func (v View) WasSent(verdictID string) bool {
	prefix := verdictPrefix(verdictID)
	key, _ := v.bolt.Bucket(sentByVerdictBucket).Cursor().Seek(prefix)
	return bytes.HasPrefix(key, prefix)
}

// Link lets a further verdict share a record's fate.
func (tx Tx) Link(verdictID string, sent Sent) error {
	key := slices.Concat(verdictPrefix(verdictID), sent.Digest[:], sent.key())
	tx.touch(verdictID)
	return errors.Join(tx.bolt.Bucket(sentByVerdictBucket).Put(key, nil), tx.removeSent(verdictID))
}

// PutSent stores a record. One that is mined replaces all else with its nonce.
func (tx Tx) PutSent(sent Sent) error {
	if err := tx.writeSent(sent); err != nil {
		return err
	}
	if err := tx.Link(sent.VerdictID, sent); err != nil {
		return err
	}
	if sent.State != verdict.Mined {
		return nil
	}
	if err := tx.replaceRivals(sent); err != nil {
		return err
	}
	key := slices.Concat(blockPrefix(sent.ChainID, sent.Block.Number), sent.key())
	return tx.bolt.Bucket(sentByBlockBucket).Put(key, nil)
}

func (tx Tx) writeSent(sent Sent) error {
	tx.touchSentAs(*sent.TxHash)
	return put(tx.bolt.Bucket(sentBucket), sent.key(), sent)
}

// replaceRivals marks the other transactions with the nonce of a mined one as replaced by it.
func (tx Tx) replaceRivals(mined Sent) error {
	rivals, err := tx.SentWith(mined.ChainID, mined.From, mined.Nonce)
	if err != nil {
		return err
	}
	for _, rival := range rivals {
		if *rival.TxHash == *mined.TxHash {
			continue
		}
		rival.State = verdict.Replaced
		rival.ReplacedBy = mined.TxHash
		rival.Block = nil
		rival.Subject = nil
		if err := tx.writeSent(rival); err != nil {
			return err
		}
	}
	return nil
}

// Unmine marks what was mined in a block, or in any after it, as reorged.
func (tx Tx) Unmine(chainID, firstBlock uint64) error {
	index := tx.bolt.Bucket(sentByBlockBucket)
	records := tx.bolt.Bucket(sentBucket)
	start := blockPrefix(chainID, firstBlock)
	// Each round deletes the first key from start on, so it seeks anew: a deletion leaves a cursor out of place.
	for {
		indexKey, _ := index.Cursor().Seek(start)
		if !bytes.HasPrefix(indexKey, numberKey(chainID)) {
			return nil
		}
		indexKey = bytes.Clone(indexKey)
		recordKey := indexKey[len(start):]
		sent, err := get[Sent](records, recordKey)
		if err != nil {
			return err
		}
		if sent.State == verdict.Mined && sent.Block.Number >= firstBlock {
			sent.State = verdict.Reorged
			sent.Block = nil
		}
		if err := errors.Join(tx.writeSent(sent), index.Delete(indexKey)); err != nil {
			return err
		}
	}
}

// Waiting returns a wallet's pending transactions that lead up to a nonce, in order.
func (s *Store) Waiting(chainID uint64, wallet common.Address, nonce uint64) (ahead []verdict.Subject, err error) {
	const maxAhead = 32
	err = s.View(func(view View) error {
		for ; nonce > 0 && len(ahead) < maxAhead; nonce-- {
			rivals, err := view.SentWith(chainID, wallet, nonce-1)
			if err != nil {
				return err
			}
			waiting := slices.DeleteFunc(rivals, func(sent Sent) bool { return sent.Subject == nil })
			if len(waiting) == 0 {
				return nil
			}
			// Of rivals, the chain takes the one that pays most.
			best := slices.MaxFunc(waiting, compareBids)
			ahead = slices.Insert(ahead, 0, *best.Subject)
		}
		return nil
	})
	return ahead, err
}

// HasSeen reports whether a pending or mined transaction is known for a sender's nonce.
func (v View) HasSeen(chainID uint64, sender common.Address, nonce uint64) bool {
	seen, err := v.SentWith(chainID, sender, nonce)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(seen, func(s Sent) bool { return s.State == verdict.Mined || s.State == verdict.Pending })
}
