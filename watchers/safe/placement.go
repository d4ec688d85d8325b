package safe

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// These bound what goes with a proposal, since all of it passes through the pipeline.
const (
	maxAhead     = 32
	maxRivals    = 16
	maxQueueData = 128 << 10
)

// placement is a proposal with the others that bear on it.
type placement struct {
	proposal
	ahead, rivals []proposal
}

// placeInQueue finds a transaction's place in a Safe's queue, which is sorted by nonce.
// A signed one takes no notice of unsigned ones, or a stranger could change its verdict.
func placeInQueue(p proposal, queue []proposal, next verdict.Amount) placement {
	others := slices.DeleteFunc(slices.Clone(queue), func(other proposal) bool {
		isIgnored := other.unsigned && !p.unsigned
		isUsedUp := other.tx().Nonce.Cmp(next) < 0
		isItself := *other.tx().StatedHash == *p.tx().StatedHash
		return isIgnored || isUsedUp || isItself
	})
	placed := placement{proposal: p}
	room := maxQueueData
	for _, other := range others {
		isRival := other.tx().Nonce.Cmp(p.tx().Nonce) == 0
		if isRival && len(placed.rivals) < maxRivals && len(other.tx().Data) <= room {
			placed.rivals = append(placed.rivals, other)
			room -= len(other.tx().Data)
		}
	}
	// What runs first is known only as long as each nonce has exactly one transaction.
	for i, other := range others[:min(len(others), maxAhead)] {
		room -= len(other.tx().Data)
		runsNext := other.tx().Nonce.Cmp(next) == 0 && next.Cmp(p.tx().Nonce) < 0
		isContested := i+1 < len(others) && others[i+1].tx().Nonce.Cmp(next) == 0
		if room < 0 || !runsNext || isContested {
			break
		}
		placed.ahead = append(placed.ahead, other)
		next = next.Plus(verdict.AmountOf(1))
	}
	return placed
}

func (placed placement) queue() (q job.Queue) {
	for _, p := range placed.ahead {
		q.Ahead = append(q.Ahead, p.Subject)
	}
	for _, p := range placed.rivals {
		q.Rivals = append(q.Rivals, p.tx())
	}
	return q
}
