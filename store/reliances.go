package store

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	bolt "go.etcd.io/bbolt"

	"github.com/clearwatch/clearwatch/verdict"
)

var (
	// reliancesBucket has each Reliance, by its chain, contract and selector.
	reliancesBucket = []byte("reliances")
	// includesBucket has, for each attested hash, the Hash of the descriptor that it was first seen with.
	includesBucket = []byte("includes")
)

// Site is a contract, or one function of a diamond.
type Site struct {
	ChainID  uint64         `json:"chainId"`
	Contract common.Address `json:"contract"`
	Selector [4]byte        `json:"selector,omitzero"`
}

func (s Site) key() []byte { return slices.Concat(numberKey(s.ChainID), s.Contract[:], s.Selector[:]) }

// Reliance is what is remembered of a site that verdicts or the config rely on.
type Reliance struct {
	Site
	// Accepted is the code that was seen first, or that the operator accepted last.
	Accepted verdict.Code `json:"accepted"`
	// Code and Files are as of the last re-verification, which tells the operator of any change.
	Code  verdict.Code         `json:"code"`
	Files []verdict.Descriptor `json:"files"`
	Users []User               `json:"users"`
	// Revoked are the files that a request has found revoked since then.
	Revoked []verdict.Descriptor `json:"revoked,omitempty"`
	// Unsettled is set from a change until the open verdicts have been judged again.
	Unsettled bool `json:"unsettled,omitzero"`
}

// User is a wallet that relies on a site.
type User struct {
	Wallet common.Address `json:"wallet"`
	At     time.Time      `json:"at"`               // the time of its latest request, to the hour
	Rights []Right        `json:"rights,omitempty"` // the rights that it has given the contract
}

// Right is an allowance that may still be live.
type Right struct {
	Asset verdict.Asset        `json:"asset"`
	Kind  verdict.ApprovalKind `json:"kind"`
}

// Reliance returns what is remembered of a site, which may be nothing.
func (v View) Reliance(site Site) (Reliance, error) {
	r, err := get[Reliance](v.bolt.Bucket(reliancesBucket), site.key())
	r.Site = site
	return r, err
}

// PutReliance replaces what is remembered of a site.
func (tx Tx) PutReliance(r Reliance) error { return put(tx.bolt.Bucket(reliancesBucket), r.key(), r) }

// Reliances returns what is remembered of each site on a chain.
func (s *Store) Reliances(chainID uint64) (list []Reliance, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		return each(tx.Bucket(reliancesBucket), numberKey(chainID), func(_ []byte, r Reliance) { list = append(list, r) })
	})
	return list, err
}

// PinnedIncludes returns the descriptor's Hash that goes with an attested hash, or "".
func (v View) PinnedIncludes(attested common.Hash) string {
	return string(v.bolt.Bucket(includesBucket).Get(attested[:]))
}

// PinIncludes sets the descriptor's Hash that goes with an attested hash.
func (tx Tx) PinIncludes(attested common.Hash, descriptorHash string) error {
	return tx.bolt.Bucket(includesBucket).Put(attested[:], []byte(descriptorHash))
}
