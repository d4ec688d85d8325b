package submit

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// Blocks in one request for events. The span shrinks while the node refuses it.
const widestSpan = 10_000

var questionCreated = crypto.Keccak256Hash([]byte("QuestionCreated(bytes32,bytes32,uint256)"))

// targetWords is the target as the registry's events and ids have it.
func (r *run) targetWords() []byte {
	return slices.Concat(chain.NumberWord(verdict.AmountOf(r.Target.ChainID).Big()), r.plan.Generation.KeyWord(r.Target).Bytes())
}

func (r *run) commitmentID(commitment common.Hash, time uint64) common.Hash {
	return crypto.Keccak256Hash(commitment[:], chain.AddressWord(r.attester()), r.targetWords(), chain.NumberWord(verdict.AmountOf(time).Big()))
}

// findProgress fills in the ids of the newest commit, or else of the commit
// that was revealed. Commits and reveals are known by what they hold and not by
// their signatures, which are unconfirmed for generation C.
func (r *run) findProgress(ctx context.Context) (committedAt uint64, err error) {
	var ours []common.Hash
	sender := []common.Hash{common.Hash(chain.AddressWord(r.attester()))}
	var reveal chain.MinedLog
	err = r.scan(ctx, [][]common.Hash{nil, sender}, func(log chain.MinedLog) (bool, error) {
		switch {
		case len(log.Topics) == 3 && bytes.Equal(log.Data, r.targetWords()):
			block, err := r.state.HeaderByHash(ctx, log.BlockHash)
			if err != nil {
				return false, err
			}
			if id := log.Topics[2]; id == r.commitmentID(r.commitment(), uint64(block.Time)) {
				ours, r.plan.CommitmentID, committedAt = append(ours, id), id, uint64(block.Time)
			}
		case len(log.Topics) == 4 && len(log.Data) >= 32 && slices.Contains(ours, common.Hash(log.Data)):
			reveal, r.plan.CommitmentID, r.plan.UID = log, common.Hash(log.Data), log.Topics[2]
			return true, nil
		}
		return false, nil
	})
	if err != nil || r.plan.UID == (common.Hash{}) {
		return committedAt, err
	}
	receipt, err := r.state.Receipt(ctx, reveal.TxHash)
	if err != nil {
		return 0, err
	}
	question := chain.LogFilter{Addresses: []common.Address{r.plan.Registry}, Topics: [][]common.Hash{{questionCreated}, {r.plan.UID}, nil}}
	i := slices.IndexFunc(receipt.Logs, question.Matches)
	if i < 0 {
		return 0, fmt.Errorf("the reveal in transaction %s names no question to vote on", reveal.TxHash)
	}
	r.plan.QuestionID = receipt.Logs[i].Topics[2]
	return committedAt, nil
}

// scan visits the registry's events since the submission began, until visit is done.
func (r *run) scan(ctx context.Context, topics [][]common.Hash, visit func(chain.MinedLog) (done bool, _ error)) error {
	filter := chain.LogFilter{Addresses: []common.Address{r.plan.Registry}, Topics: topics}
	head, span := uint64(r.state.Head.Number), uint64(widestSpan)
	for first := r.record.FromBlock; first <= head; {
		logs, next, err := r.state.LogsFrom(ctx, filter, first, &span)
		if err != nil {
			return err
		}
		for _, log := range logs {
			if done, err := visit(log); done || err != nil {
				return err
			}
		}
		first = next
	}
	return nil
}
