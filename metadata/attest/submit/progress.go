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

// widestSpan is the most blocks in one request for events. The span shrinks while the node refuses it.
const widestSpan = 10_000

var questionCreated = crypto.Keccak256Hash([]byte("QuestionCreated(bytes32,bytes32,uint256)"))

// targetWords is the target as the registry's events and ids have it.
func (p *planner) targetWords() []byte {
	return slices.Concat(chain.NumberWord(verdict.AmountOf(p.Target.ChainID).Big()), p.plan.Generation.KeyWord(p.Target).Bytes())
}

func (p *planner) commitmentID(commitment common.Hash, time uint64) common.Hash {
	timestamp := chain.NumberWord(verdict.AmountOf(time).Big())
	return crypto.Keccak256Hash(commitment[:], chain.AddressWord(p.attester()), p.targetWords(), timestamp)
}

// findProgress fills in the ids of the newest commit, or else of the commit
// that was revealed. Commits and reveals are known by what they hold and not by
// their signatures, which are unconfirmed for generation C.
func (p *planner) findProgress(ctx context.Context) (committedAt uint64, err error) {
	var ours []common.Hash
	sender := []common.Hash{common.Hash(chain.AddressWord(p.attester()))}
	var reveal chain.MinedLog
	err = p.scan(ctx, [][]common.Hash{nil, sender}, func(log chain.MinedLog) (bool, error) {
		isCommit := len(log.Topics) == 3 && bytes.Equal(log.Data, p.targetWords())
		isOurReveal := len(log.Topics) == 4 && len(log.Data) >= 32 && slices.Contains(ours, common.Hash(log.Data))
		switch {
		case isCommit:
			block, err := p.state.HeaderByHash(ctx, log.BlockHash)
			if err != nil {
				return false, err
			}
			if id := log.Topics[2]; id == p.commitmentID(p.commitment(), uint64(block.Time)) {
				ours = append(ours, id)
				p.plan.CommitmentID = id
				committedAt = uint64(block.Time)
			}
		case isOurReveal:
			reveal = log
			p.plan.CommitmentID = common.Hash(log.Data)
			p.plan.UID = log.Topics[2]
			return true, nil
		}
		return false, nil
	})
	if err != nil || p.plan.UID == (common.Hash{}) {
		return committedAt, err
	}
	p.plan.QuestionID, err = p.findQuestion(ctx, reveal.TxHash)
	if err != nil {
		return 0, err
	}
	return committedAt, nil
}

// findQuestion returns the id of the question that a reveal put to the oracle.
func (p *planner) findQuestion(ctx context.Context, revealTx common.Hash) (common.Hash, error) {
	receipt, err := p.state.Receipt(ctx, revealTx)
	if err != nil {
		return common.Hash{}, err
	}
	question := chain.LogFilter{
		Addresses: []common.Address{p.plan.Registry},
		Topics:    [][]common.Hash{{questionCreated}, {p.plan.UID}, nil},
	}
	i := slices.IndexFunc(receipt.Logs, question.Matches)
	if i < 0 {
		return common.Hash{}, fmt.Errorf("the reveal in transaction %s names no question to vote on", revealTx)
	}
	return receipt.Logs[i].Topics[2], nil
}

// scan visits the registry's events since the submission began, until visit is done.
func (p *planner) scan(ctx context.Context, topics [][]common.Hash, visit func(chain.MinedLog) (done bool, _ error)) error {
	filter := chain.LogFilter{Addresses: []common.Address{p.plan.Registry}, Topics: topics}
	head := uint64(p.state.Head.Number)
	span := uint64(widestSpan)
	for first := p.record.FromBlock; first <= head; {
		logs, next, err := p.state.LogsFrom(ctx, filter, first, &span)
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
