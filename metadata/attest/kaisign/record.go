package kaisign

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// record is an answer of getAttestation.
type record struct {
	Entry
	about bool // it has the uid, chain and key that were asked for
	// disputed tells a revocation from a submission that was turned down, which sets the same flag.
	disputed bool
}

func (r *Registry) recordQuery(uid common.Hash) chain.Query {
	return chain.NewQuery(r.address, "getAttestation(bytes32)", chain.HashWord(uid))
}

// leafQuery asks for the leaf that approves a record, where the generation has such a call.
func (r *Registry) leafQuery(g Generation, uid common.Hash) (query chain.Query, ok bool) {
	if g == A {
		return chain.NewQuery(r.address, "computeAttestationLeaf(bytes32)", chain.HashWord(uid)), true
	}
	return chain.NewQuery(r.address, "computeAttestationLeaf(bytes32,bool)", chain.HashWord(uid), number(0)), g == B
}

func (g Generation) parseRecord(answer chain.Answer, uid common.Hash, t Target) (record, error) {
	if words := len(answer) / 32; words != 12 && (g != A || words != 14) {
		return record{}, fmt.Errorf("its record %s has %d words, which is not the layout of generation %s", uid, words, g)
	}
	small := func(i int) uint64 { return word(answer, i).Big().Uint64() }
	e := Entry{
		Target: g.narrow(t), Generation: g, UID: uid,
		BlobHash: word(answer, 3), MetadataHash: word(answer, 4), Attester: answer.Word(5).Address(), Timestamp: small(6),
	}
	flag, attempts := 7, small(11)
	if g == A { // has its index first, and counts attempts only in its longer layout
		e.Index, flag, attempts = small(7), 8, small(13)
	}
	if word(answer, flag).Big().BitLen() > 1 {
		return record{}, fmt.Errorf("its record %s does not have the layout of generation %s", uid, g)
	}
	e.FinalizedAt, e.Leaf = small(flag+1), g.leaf(t, e.MetadataHash, e.Index)
	e.Seeded = e.Attester == common.Address{}
	proposed := small(flag+2) != 0
	switch {
	case small(flag) == 1:
		e.State = Revoked
	case e.FinalizedAt == 0:
		e.State = Pending
	default:
		e.State, e.Challenged = Approved, proposed
	}
	about := word(answer, 0) == uid && word(answer, 1) == common.Hash(number(t.ChainID)) && word(answer, 2) == g.KeyWord(t)
	return record{e, about, proposed || attempts > 0}, nil
}
