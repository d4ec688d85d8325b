package rules

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// departures holds the effects to what the calls say. A name proves nothing, since any contract can have a function
// called transfer. What moves under a call that does not say what it does is left out, and excuses no other call.
func departures(in Input) findings {
	if !in.WasRun() || in.Run().Failed != "" || !in.HasDone(job.Decode) {
		return nil
	}
	needsProof := func(r job.Reading) bool { return !r.IsOpen() && !isVouchedFor(in, r) && !r.Wraps }
	// A receipt does not tell calls apart.
	if !slices.ContainsFunc(in.Meaning.Readings, needsProof) || in.HasOpenCall() && in.Mined() != nil {
		return nil
	}
	promised := promisedChanges(in)
	unstated := unstatedChanges(in)
	for _, held := range in.Run().Holdings {
		key := holding{holder: held.Holder, token: held.Key()}
		if !promised.bounds(in, key, held.Asset) {
			continue
		}
		change := held.Delta.Minus(unstated[key])
		if fallsShort(in, held.Token, change, promised.least[key]) {
			return findings{metadataUntrusted.review("The request does not do what it says: the balance of %s changes by %s, not %s.",
				in.Name(held.Holder), held.Quantity(change), held.Quantity(promised.least[key])).WithRemedy(verdict.TrustContract)}
		}
	}
	return nil
}

type holding struct {
	holder common.Address
	token  verdict.TokenKey
}

// promises has the worst that each balance may change by, if the request does what it says.
type promises struct {
	least     map[holding]verdict.Amount
	unbounded map[holding]bool
}

func (p promises) add(holder common.Address, token verdict.Token, change verdict.Amount) {
	key := holding{holder: holder, token: token.Key()}
	p.least[key] = p.least[key].Plus(change)
}

// bounds reports whether a balance can be held to the promises. A guarded one that they do not name must not fall.
func (p promises) bounds(in Input, key holding, asset verdict.Asset) bool {
	if p.unbounded[key] || asset == verdict.Native && in.IsCoinUnseen() {
		return false
	}
	if _, isNamed := p.least[key]; isNamed {
		return true
	}
	// If the stated calls had no way to move an asset, a change that the logs do not explain is down to the others, as interest is.
	couldHaveMoved := asset == verdict.Native || !in.Run().Traced || slices.Contains(in.Run().Reached, asset)
	return in.IsGuarded(key.holder) && (couldHaveMoved || !in.HasOpenCall())
}

func promisedChanges(in Input) promises {
	p := promises{least: map[holding]verdict.Amount{}, unbounded: map[holding]bool{}}
	for _, t := range in.Meaning.Transfers {
		p.add(t.From, t.Token, t.Amount.Neg())
		p.add(t.To, t.Token, t.Amount)
	}
	for _, exchange := range in.Meaning.Exchanges {
		isPartOfUnstatedCall := slices.ContainsFunc(in.Run().Unstated, func(call job.UnstatedCall) bool {
			return call.From == exchange.Payer && call.To == exchange.Via
		})
		if !isPartOfUnstatedCall {
			p.addExchange(in, exchange)
		}
	}
	return p
}

func (p promises) addExchange(in Input, exchange job.Exchange) {
	for _, outlay := range exchange.Gives {
		if outlay.Most == nil {
			p.unbounded[holding{holder: exchange.Payer, token: outlay.Key()}] = true
		} else {
			p.add(exchange.Payer, outlay.Token, outlay.Most.Neg())
		}
	}
	for _, receipt := range exchange.Gets {
		if !receipt.IsElsewhere() {
			p.add(receipt.To, receipt.Token, receipt.Least)
		}
	}
	// A pool that is paid first and then told to swap passes on what it was sent.
	for key := range p.least {
		if key.holder == exchange.Via && !in.IsGuarded(key.holder) {
			p.unbounded[key] = true
		}
	}
}

// unstatedChanges adds up what moves under the calls that do not say what they do.
func unstatedChanges(in Input) map[holding]verdict.Amount {
	changes := map[holding]verdict.Amount{}
	for _, call := range in.Run().Unstated {
		for _, move := range call.Moves {
			from := holding{holder: move.From, token: move.Key()}
			to := holding{holder: move.To, token: move.Key()}
			changes[from] = changes[from].Minus(move.Amount)
			changes[to] = changes[to].Plus(move.Amount)
		}
	}
	return changes
}
