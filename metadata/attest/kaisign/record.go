package kaisign

import (
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
)

// record is an answer of getAttestation.
type record struct {
	Entry
	// matches says that it has the uid, chain and key that were asked for.
	matches bool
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

func (g Generation) parseRecord(answer chain.Answer, uid common.Hash, target Target) (record, error) {
	words := len(answer) / 32
	isLongLayout := g == A && words == 14
	if words != 12 && !isLongLayout {
		return record{}, fmt.Errorf("its record %s has %d words, which is not the layout of generation %s", uid, words, g)
	}
	uint64At := func(i int) uint64 { return word(answer, i).Big().Uint64() }
	entry := Entry{
		Target:       g.narrow(target),
		Generation:   g,
		UID:          uid,
		BlobHash:     word(answer, 3),
		MetadataHash: word(answer, 4),
		Attester:     answer.Word(5).Address(),
		Timestamp:    uint64At(6),
	}
	revokedWord := 7
	attempts := uint64At(11)
	if g == A {
		// Generation A has its index before the flag, and counts attempts only in its longer layout.
		entry.Index = uint64At(7)
		revokedWord = 8
		attempts = uint64At(13)
	}
	if word(answer, revokedWord).Big().BitLen() > 1 {
		return record{}, fmt.Errorf("its record %s does not have the layout of generation %s", uid, g)
	}
	entry.FinalizedAt = uint64At(revokedWord + 1)
	entry.Leaf = g.leaf(target, entry.MetadataHash, entry.Index)
	entry.Seeded = entry.Attester == common.Address{}
	revocationProposed := uint64At(revokedWord+2) != 0
	switch {
	case uint64At(revokedWord) == 1:
		entry.State = Revoked
	case entry.FinalizedAt == 0:
		entry.State = Pending
	default:
		entry.State = Approved
		entry.Challenged = revocationProposed
	}
	isForTarget := word(answer, 1) == common.Hash(number(target.ChainID)) && word(answer, 2) == g.KeyWord(target)
	return record{
		Entry:    entry,
		matches:  word(answer, 0) == uid && isForTarget,
		disputed: revocationProposed || attempts > 0,
	}, nil
}

// records reads and checks the records that the registry lists as approved, and those known from before.
func (r *Registry) records(
	ctx context.Context, state *chain.State, generation Generation, target Target, listed, known []common.Hash,
) ([]Entry, error) {
	uids, queries := r.recordQueries(generation, slices.Concat(listed, known))
	answers, err := state.Ask(ctx, queries...)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, uid := range uids {
		found, err := generation.parseRecord(answers[r.recordQuery(uid)], uid, target)
		if err != nil {
			return nil, err
		}
		if slices.Contains(listed, uid) {
			entry, err := r.checkListed(found, answers)
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		} else if found.countsUnlisted() {
			entries = append(entries, found.Entry)
		}
	}
	return entries, nil
}

// recordQueries returns each uid once, and the queries for their records and leaves.
func (r *Registry) recordQueries(generation Generation, wanted []common.Hash) (uids []common.Hash, queries []chain.Query) {
	for _, uid := range wanted {
		if slices.Contains(uids, uid) {
			continue
		}
		uids = append(uids, uid)
		queries = append(queries, r.recordQuery(uid))
		if query, ok := r.leafQuery(generation, uid); ok {
			queries = append(queries, query)
		}
	}
	return uids, queries
}

// countsUnlisted reports whether a record is an entry although the registry does not list it.
func (r record) countsUnlisted() bool {
	wasRevoked := r.State == Revoked && r.disputed
	return r.matches && (r.State == Pending || wasRevoked)
}

// checkListed holds a listed record to its target, and to the contract's own leaf where there is one.
func (r *Registry) checkListed(listed record, answers map[chain.Query]chain.Answer) (Entry, error) {
	entry := listed.Entry
	if !listed.matches {
		return Entry{}, fmt.Errorf("it lists record %s for this contract, but the record names another uid, chain or contract", entry.UID)
	}
	query, hasLeaf := r.leafQuery(entry.Generation, entry.UID)
	if !hasLeaf || entry.State != Approved {
		return entry, nil
	}
	entry.OnChainLeaf = word(answers[query], 0)
	if entry.OnChainLeaf != entry.Leaf {
		return Entry{}, fmt.Errorf("its leaf for record %s does not follow from the record", entry.UID)
	}
	return entry, nil
}
