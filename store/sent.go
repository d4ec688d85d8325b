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
	sentBucket     = []byte("sent")          // chain, sender, nonce, hash, item: Sent
	sentUsesBucket = []byte("sent.verdicts") // verdict id, 0, digest, a key of sent
	sentAtBucket   = []byte("sent.blocks")   // chain, block, a key of sent
)

// Sent links something in a transaction to the verdict on it.
type Sent struct {
	verdict.Progress
	ChainID uint64         `json:"chainId"`
	From    common.Address `json:"from"` // the transaction's sender
	Nonce   uint64         `json:"nonce,string"`
	Item    string         `json:"item"` // tells apart what one transaction carries
	Digest  common.Hash    `json:"digest"`
	// Subject is kept while a wallet's own transaction waits, since later ones run on top of it.
	Subject *verdict.Subject `json:"subject,omitempty"`
}

func nonceKey(chainID uint64, from common.Address, nonce uint64) []byte {
	return slices.Concat(key(chainID), from[:], key(nonce))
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

func useKey(verdictID string, digest []byte) []byte {
	return slices.Concat([]byte(verdictID), []byte{0}, digest)
}

// SentWith returns all that has been seen with one nonce of a sender.
func (v View) SentWith(chainID uint64, from common.Address, nonce uint64) (list []Sent, err error) {
	err = each(v.bolt.Bucket(sentBucket), nonceKey(chainID, from, nonce), func(_ []byte, s Sent) { list = append(list, s) })
	return list, err
}

// uses returns the records that are linked to a verdict.
func uses(tx *bolt.Tx, verdictID string) (list []Sent, _ error) {
	cursor, prefix := tx.Bucket(sentUsesBucket).Cursor(), useKey(verdictID, nil)
	for k, _ := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, _ = cursor.Next() {
		sent, err := get[Sent](tx.Bucket(sentBucket), k[len(prefix)+common.HashLength:])
		if err != nil {
			return nil, err
		}
		list = append(list, sent)
	}
	return list, nil
}

// WasSent reports whether a transaction has been seen for a verdict.
func (v View) WasSent(verdictID string) bool {
	k, _ := v.bolt.Bucket(sentUsesBucket).Cursor().Seek(useKey(verdictID, nil))
	return bytes.HasPrefix(k, useKey(verdictID, nil))
}

// Link lets a further verdict share a record's fate.
func (tx Tx) Link(verdictID string, s Sent) error {
	return tx.bolt.Bucket(sentUsesBucket).Put(useKey(verdictID, slices.Concat(s.Digest[:], s.key())), nil)
}

// PutSent stores a record. One that is mined replaces all else with its nonce.
func (tx Tx) PutSent(s Sent) error {
	records := tx.bolt.Bucket(sentBucket)
	err := errors.Join(put(records, s.key(), s), tx.Link(s.VerdictID, s))
	if s.State != verdict.Mined {
		return err
	}
	rivals, listErr := tx.SentWith(s.ChainID, s.From, s.Nonce)
	for _, rival := range rivals {
		if *rival.TxHash != *s.TxHash {
			rival.State, rival.ReplacedBy, rival.Block, rival.Subject = verdict.Replaced, s.TxHash, nil, nil
			err = errors.Join(err, put(records, rival.key(), rival))
		}
	}
	return errors.Join(err, listErr, tx.bolt.Bucket(sentAtBucket).Put(slices.Concat(key(s.ChainID), key(s.Block.Number), s.key()), nil))
}

// Unmine marks what was mined in a block, or in any after it, as reorged.
func (tx Tx) Unmine(chainID, from uint64) (err error) {
	index, records, start := tx.bolt.Bucket(sentAtBucket), tx.bolt.Bucket(sentBucket), slices.Concat(key(chainID), key(from))
	for {
		k, _ := index.Cursor().Seek(start)
		if err != nil || !bytes.HasPrefix(k, key(chainID)) {
			return err
		}
		k = bytes.Clone(k)
		s, readErr := get[Sent](records, k[len(start):])
		if s.State == verdict.Mined && s.Block.Number >= from {
			s.State, s.Block = verdict.Reorged, nil
		}
		err = errors.Join(readErr, put(records, k[len(start):], s), index.Delete(k))
	}
}

// Waiting returns a wallet's pending transactions that lead up to a nonce, in order.
func (s *Store) Waiting(chainID uint64, wallet common.Address, nonce uint64) (ahead []verdict.Subject, err error) {
	const most = 32
	err = s.db.View(func(tx *bolt.Tx) error {
		for ; nonce > 0 && len(ahead) < most; nonce-- {
			list, err := View{tx}.SentWith(chainID, wallet, nonce-1)
			list = slices.DeleteFunc(list, func(s Sent) bool { return s.Subject == nil })
			if err != nil || len(list) == 0 {
				return err
			}
			// Of rivals, the chain takes the one that pays most.
			ahead = slices.Insert(ahead, 0, *slices.MaxFunc(list, func(a, b Sent) int { return a.bid().Cmp(b.bid()) }).Subject)
		}
		return nil
	})
	return ahead, err
}

// HasSeenAll reports whether a transaction is known for each of a key's nonces from first up to, but without, next.
func (v View) HasSeenAll(chainID uint64, key common.Address, first, next uint64) bool {
	const mostExamined = 256
	for nonce := first; nonce < next; nonce++ {
		seen, err := v.SentWith(chainID, key, nonce)
		isSeen := slices.ContainsFunc(seen, func(s Sent) bool { return s.State == verdict.Mined || s.State == verdict.Pending })
		if err != nil || !isSeen || nonce-first == mostExamined {
			return false
		}
	}
	return true
}
