package rules

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/text/unicode/norm"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	tokenAmountMismatch code = "token-amount-mismatch"
	tokenImpersonation  code = "token-impersonation"
	tokenUnsellable     code = "token-unsellable"
)

// lookLatin maps the letters of other scripts, and the signs, that pass for Latin ones.
var lookLatin = strings.NewReplacer(
	"А", "A", "В", "B", "С", "C", "Е", "E", "Н", "H", "І", "I", "Ј", "J", "К", "K",
	"М", "M", "О", "O", "Р", "P", "Ѕ", "S", "Т", "T", "Х", "X", "У", "Y",
	"Ԁ", "D", "Ԝ", "W", "Ս", "U", "Տ", "S", "Ꭰ", "D", "Ꮯ", "C", "Ꭲ", "T", "Ꭼ", "E",
	"Ꮪ", "S", "ꓴ", "U", "ꓢ", "S", "ꓓ", "D", "ꓚ", "C", "ꓔ", "T",
	"Α", "A", "Β", "B", "Ε", "E", "Η", "H", "Ι", "I", "Κ", "K", "Μ", "M", "Ν", "N",
	"Ο", "O", "Ρ", "P", "Τ", "T", "Υ", "Y", "Χ", "X", "Σ", "C", "Ϲ", "C",
	"₮", "T", "0", "O", "1", "I", "L", "I", "5", "S",
)

// skeleton is what is left of a name to a hurried eye.
func skeleton(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, lookLatin.Replace(strings.ToUpper(norm.NFKD.String(name))))
}

// imitated returns the symbol of the listed asset that a token poses as, or "".
func imitated(network *chain.Network, token job.TokenText) string {
	symbol := skeleton(token.Symbol)
	name := skeleton(token.Name)
	if symbol == skeleton(network.Coin) {
		return network.Coin
	}
	for _, address := range slices.SortedFunc(maps.Keys(network.Contracts), common.Address.Cmp) {
		listed := network.Contracts[address]
		if listed.Symbol != "" && (symbol == skeleton(listed.Symbol) || name != "" && name == skeleton(listed.Name)) {
			return listed.Symbol
		}
	}
	return ""
}

// impostors finds a token that poses as a listed one. It passes over one that only arrives, unasked and unpaid for.
func impostors(in Input) (found findings) {
	for _, token := range in.Run().Tokens {
		if in.IsListed(token.Asset.Address()) || in.Network.IsListedToken(token.Asset) {
			continue
		}
		genuine := imitated(in.Network, token)
		if genuine == "" {
			continue
		}
		isBought, isUsed := dealingsIn(in, token.Asset)
		if isBought || isUsed {
			found = append(found, tokenImpersonation.with(rejectIf(isBought),
				"The token %s calls itself %s but is not the %s of %s; take the token's address from its issuer.",
				token.Asset.Address(), verdict.Quote(token.Symbol), genuine, in.Network.Name))
		}
	}
	return found
}

// dealingsIn reports whether a guarded account pays for a token, and whether it calls, gives or approves it.
func dealingsIn(in Input, asset verdict.Asset) (isBought, isUsed bool) {
	isChange := func(change verdict.AssetChange) bool { return change.Asset == asset }
	isApproval := func(approval verdict.Approval) bool { return approval.Asset == asset }
	isUsed = slices.Contains(Parties(in.Facts), asset.Address())
	for _, account := range in.Run().Accounts {
		losses := job.Losses(account)
		isBought = isBought || len(losses) > 0 && slices.ContainsFunc(job.Gains(account), isChange)
		isUsed = isUsed || slices.ContainsFunc(losses, isChange) || slices.ContainsFunc(account.Approvals, isApproval)
	}
	return isBought, isUsed
}

// honeypots finds a token that is bought and cannot be sold.
func honeypots(in Input) (found findings) {
	for _, token := range in.Run().Unsellable {
		found = append(found, tokenUnsellable.reject(
			"The %s that is bought cannot be sold again: when it is sent back, %s; do not buy it.", token.Name(), token.Why))
	}
	return found
}

// dishonestTokens finds a balance that ends lower than the token's own logs say.
func dishonestTokens(in Input) (found findings) {
	for _, held := range in.Run().Holdings {
		if held.Logged != nil && fallsShort(in, held.Token, held.Delta, *held.Logged) {
			severity := verdict.SeverityReview
			if losesWhatItOffers(in, held) {
				severity = verdict.SeverityNote
			}
			found = append(found, tokenAmountMismatch.with(severity, "The token's logs say that the balance of %s changes by %s, "+
				"but it changes by %s; do not go by the logs.",
				in.Name(held.Holder), held.Quantity(*held.Logged), held.Quantity(held.Delta)).WithRemedy(verdict.TokenFee))
		}
	}
	return found
}

// losesWhatItOffers reports whether a balance falls by no more than a swap's signed input. The token then
// only leaves its tax out of its logs, and the swap's minimum still says what must come back for the whole.
func losesWhatItOffers(in Input, held job.Holding) bool {
	var offered verdict.Amount
	for _, exchange := range in.Meaning.Exchanges {
		for _, outlay := range exchange.Gives {
			if exchange.Sort == job.Swap && exchange.Payer == held.Holder && outlay.Key() == held.Key() && outlay.Most != nil {
				offered = offered.Plus(*outlay.Most)
			}
		}
	}
	return held.Logged.Sign() < 0 && held.Delta.Neg().Cmp(offered) <= 0
}

// fallsShort allows for a fee that the policy names, and for a token that counts
// in shares, such as stETH, and so arrives a unit or two short each time.
func fallsShort(in Input, token verdict.Token, got, want verdict.Amount) bool {
	if got.Cmp(want) >= 0 {
		return false
	}
	const rounding, smallestRounded = 2, 1_000_000_000
	slack := in.Policy.FeeOf(token.Asset, want)
	// A lender's receipt is known to round, and may have as few decimals as USDC.
	isReceipt := in.Run().Backings[token.Asset].IsReceipt
	for _, move := range in.Run().Moves {
		mayBeRounded := isReceipt || move.Amount.Cmp(verdict.AmountOf(smallestRounded)) >= 0
		if move.Key() == token.Key() && token.Asset.IsToken() && mayBeRounded {
			slack = slack.Plus(verdict.AmountOf(rounding))
		}
	}
	return got.Plus(slack).Cmp(want) < 0
}
