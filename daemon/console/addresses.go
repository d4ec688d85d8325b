package console

import (
	"cmp"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

// addressBook names addresses and chains for one page, and finds the addresses that look like others.
type addressBook struct {
	chains chain.Networks
	policy *policy.Policy
	named  policy.Parties
	// known has the addresses that the policy names, of which there are as many as listed, and then those on the page.
	known  []common.Address
	listed int
}

func (c *Console) newAddressBook(current *policy.Policy) *addressBook {
	book := &addressBook{chains: c.Service.Chains(), policy: current, named: current.Named()}
	for _, party := range book.named {
		book.known = append(book.known, party.Address)
	}
	book.listed = len(book.known)
	return book
}

var addressPattern = regexp.MustCompile(`\b0x[0-9a-fA-F]{40}\b`)

// addAddressesIn takes note of the addresses in a text, so that any two that look alike are marked.
func (b *addressBook) addAddressesIn(text string) {
	for _, hex := range addressPattern.FindAllString(text, -1) {
		b.known = append(b.known, common.HexToAddress(hex))
	}
}

// piece is a run of text, or an address.
type piece struct {
	Text    string
	Address bool
	// Like is the address that this one looks like, or empty. Middle is then the part in which the two differ.
	Like               string
	Start, Middle, End string
}

// sentence is pieces for our own words, whose amounts get separators.
func (b *addressBook) sentence(text string) []piece { return b.pieces(groupAmounts(text)) }

var hashPattern = regexp.MustCompile(`\b0x[0-9a-fA-F]{64}\b`)

// brief is sentence for a row. It leaves out an address that the config names, and shortens any other but a look-alike.
func (b *addressBook) brief(chainID uint64, text string) []piece {
	pieces := b.sentence(shortenFractions(hashPattern.ReplaceAllStringFunc(text, shortHex)))
	for i, p := range pieces {
		if !p.Address || p.Like != "" {
			continue
		}
		// The name must be our own for that very address, since outside text can put any name before any address.
		name := b.nameOf(chainID, common.HexToAddress(p.Text))
		before := &pieces[i-1].Text
		after := &pieces[i+1].Text
		if name != "" && strings.HasSuffix(*before, name+" (") && strings.HasPrefix(*after, ")") {
			*before = strings.TrimSuffix(*before, " (")
			*after = strings.TrimPrefix(*after, ")")
			pieces[i] = piece{}
			continue
		}
		pieces[i].Text = shortHex(p.Text)
	}
	return pieces
}

// shortHex keeps more digits than a forger of look-alikes can match.
func shortHex(hex string) string { return hex[:8] + "…" + hex[len(hex)-6:] }

// pieces cuts a text at its addresses. There is a run of text, which may be empty, on both sides of each.
func (b *addressBook) pieces(text string) []piece {
	var pieces []piece
	for {
		match := addressPattern.FindStringIndex(text)
		if match == nil {
			return append(pieces, piece{Text: text})
		}
		start := match[0]
		end := match[1]
		address := common.HexToAddress(text[start:end])
		pieces = append(pieces, piece{Text: text[:start]}, b.pieceOf(address))
		text = text[end:]
	}
}

func (b *addressBook) pieceOf(address common.Address) piece {
	hex := address.Hex()
	i := slices.IndexFunc(b.known, func(other common.Address) bool { return rules.LooksLike(address, other) })
	if i < 0 || slices.Contains(b.known[:b.listed], address) {
		return piece{Text: hex, Address: true}
	}
	like := b.known[i].Hex()
	from, to := differingRange(strings.ToLower(hex), strings.ToLower(like))
	return piece{Text: hex, Address: true, Like: like, Start: hex[:from], Middle: hex[from:to], End: hex[to:]}
}

// differingRange returns where two texts start and stop to differ. They must be of one length, and not the same.
func differingRange(text, other string) (from, to int) {
	for text[from] == other[from] {
		from++
	}
	to = len(text)
	for text[to-1] == other[to-1] {
		to--
	}
	return from, to
}

// nameOf gives "" for an address that has no name.
func (b *addressBook) nameOf(chainID uint64, address common.Address) string {
	party, _ := b.named.Find(chainID, address)
	if network := b.chains.ByID(chainID); network != nil {
		return cmp.Or(b.policy.Name(network, address), party.Name)
	}
	return b.named.NameOf(address)
}

// nameAndAddress returns an address in full, with its name if it has one.
func (b *addressBook) nameAndAddress(chainID uint64, address common.Address) string {
	return verdict.Named(b.nameOf(chainID, address), address)
}

// walletName is for a list, where the wallet is one of the operator's own and its name will do.
func (b *addressBook) walletName(chainID uint64, address common.Address) string {
	party, _ := b.policy.Wallet(chainID, address)
	return cmp.Or(party.Name, shortHex(address.Hex()))
}

func (b *addressBook) chainName(id uint64) string {
	if network := b.chains.ByID(id); network != nil {
		return network.Name
	}
	return chain.Describe(id)
}

func (b *addressBook) describeControl(chainID uint64, change verdict.Control) string {
	return change.Describe(func(address common.Address) string { return b.nameAndAddress(chainID, address) })
}

func (b *addressBook) templateFuncs() template.FuncMap {
	return template.FuncMap{
		"pieces":    b.pieces,
		"sentence":  b.sentence,
		"brief":     b.brief,
		"named":     b.nameAndAddress,
		"wallet":    b.walletName,
		"anyWallet": func(address common.Address) string { return b.policy.Wallets.Named(address) },
		"chain":     b.chainName,
		"control":   b.describeControl,
	}
}
