package rules

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/text/unicode/norm"

	"github.com/clearwatch/clearwatch/verdict"
)

// lookLatin maps the Cyrillic and Greek letters, and the signs, that pass for Latin ones.
var lookLatin = strings.NewReplacer(
	"А", "A", "В", "B", "С", "C", "Е", "E", "Н", "H", "І", "I", "Ј", "J", "К", "K", "М", "M", "О", "O", "Р", "P", "Ѕ", "S", "Т", "T", "Х", "X", "У", "Y",
	"Ԁ", "D", "Ԝ", "W", "Ս", "U", "Տ", "S", "Ꭰ", "D", "Ꮯ", "C", "Ꭲ", "T", "Ꭼ", "E", "Ꮪ", "S", "ꓴ", "U", "ꓢ", "S", "ꓓ", "D", "ꓚ", "C", "ꓔ", "T",
	"Α", "A", "Β", "B", "Ε", "E", "Η", "H", "Ι", "I", "Κ", "K", "Μ", "M", "Ν", "N", "Ο", "O", "Ρ", "P", "Τ", "T", "Υ", "Y", "Χ", "X", "Σ", "C", "Ϲ", "C",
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
func (f Facts) imitated(symbol, name string) string {
	symbol, name = skeleton(symbol), skeleton(name)
	if symbol == skeleton(f.Network.Coin) {
		return f.Network.Coin
	}
	for _, address := range slices.SortedFunc(maps.Keys(f.Network.Contracts), common.Address.Cmp) {
		listed := f.Network.Contracts[address]
		if listed.Symbol != "" && (symbol == skeleton(listed.Symbol) || name != "" && name == skeleton(listed.Name)) {
			return listed.Symbol
		}
	}
	return ""
}

// impostors passes over a token that only arrives, unasked and unpaid for.
func impostors(f Facts) (found findings) {
	for _, token := range f.sim().Tokens {
		address := token.Asset.Address()
		genuine := f.imitated(token.Symbol, token.Name)
		if genuine == "" || f.trusted(address) || f.Network.IsListedToken(verdict.Asset(address)) {
			continue
		}
		bought, used := false, slices.Contains(f.Parties(), address)
		for _, account := range f.sim().Accounts {
			is := func(change verdict.AssetChange) bool { return change.Asset == token.Asset }
			bought = bought || slices.ContainsFunc(gains(account), is) && len(losses(account)) > 0
			used = used || slices.ContainsFunc(losses(account), is) || slices.ContainsFunc(account.Approvals, func(a verdict.Approval) bool { return a.Asset == token.Asset })
		}
		if bought || used {
			found = append(found, tokenImpersonation.with(rejectIf(bought), "The token %s calls itself %s but is not the %s of %s; take the token's address from its issuer.",
				address, verdict.Quote(token.Symbol), genuine, f.Network.Name)...)
		}
	}
	return found
}

func honeypots(f Facts) (found findings) {
	for _, token := range f.sim().Unsellable {
		found = append(found, tokenUnsellable.reject("The %s that is bought cannot be sold again: when it is sent back, %s; do not buy it.", token.Name(), token.Why)...)
	}
	return found
}

// dishonestTokens finds a balance that ends lower than the token's own logs say.
func dishonestTokens(f Facts) (found findings) {
	for _, h := range f.sim().Holdings {
		if h.Logged != nil && f.fallsShort(h.Token, h.Delta, *h.Logged) {
			found = append(found, tokenAmountMismatch.review("The token's logs say that the balance of %s changes by %s, but it changes by %s; do not go by them or, for a fee that you know of, list it in policy.token_fees.",
				f.name(h.Holder), h.Quantity(*h.Logged), h.Quantity(h.Delta))...)
		}
	}
	return found
}

// fallsShort allows for a fee that the policy names, and for a token that counts
// in shares, such as stETH, and so arrives a unit or two short each time.
func (f Facts) fallsShort(token verdict.Token, got, want verdict.Amount) bool {
	if got.Cmp(want) >= 0 {
		return false
	}
	const rounding, smallest = 2, 1_000_000_000
	slack := f.Policy.FeeOf(token.Asset, want)
	for _, move := range f.sim().Moves {
		if move.Key() == token.Key() && token.Asset != verdict.Native && move.Amount.Cmp(verdict.AmountOf(smallest)) >= 0 {
			slack = slack.Plus(verdict.AmountOf(rounding))
		}
	}
	return got.Plus(slack).Cmp(want) < 0
}
