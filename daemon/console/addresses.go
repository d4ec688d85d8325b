package console

import (
	"html/template"
	"regexp"
	"slices"
	"strconv"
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
	listed []common.Address // the policy's wallets and trusted addresses
	onPage []common.Address
}

func (c *Console) newAddressBook(current *policy.Policy) *addressBook {
	book := &addressBook{chains: c.Service.Chains(), policy: current}
	for _, party := range current.Named() {
		book.listed = append(book.listed, party.Address)
	}
	return book
}

var addressPattern = regexp.MustCompile(`\b0x[0-9a-fA-F]{40}\b`)

// addAddressesIn takes note of the addresses in a text, so that any two that look alike are marked.
func (b *addressBook) addAddressesIn(text string) {
	for _, hex := range addressPattern.FindAllString(text, -1) {
		b.onPage = append(b.onPage, common.HexToAddress(hex))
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

// pieces cuts a text at its addresses.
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
	known := slices.Concat(b.listed, b.onPage)
	i := slices.IndexFunc(known, func(other common.Address) bool { return rules.LooksLike(address, other) })
	if i < 0 || slices.Contains(b.listed, address) {
		return piece{Text: hex, Address: true}
	}
	like := known[i].Hex()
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

// nameAndAddress returns an address in full, with its name if it has one.
func (b *addressBook) nameAndAddress(chainID uint64, address common.Address) string {
	if network := b.chains.ByID(chainID); network != nil {
		return verdict.Named(b.policy.Name(network, address), address)
	}
	return address.Hex()
}

// walletName is for a list, where the wallet is one of the operator's own and its name will do.
func (b *addressBook) walletName(chainID uint64, address common.Address) string {
	if party, _ := b.policy.Wallets.Find(chainID, address); party.Name != "" {
		return party.Name
	}
	return address.Hex()
}

func (b *addressBook) chainName(id uint64) string {
	if network := b.chains.ByID(id); network != nil {
		return network.Name
	}
	return "chain " + strconv.FormatUint(id, 10)
}

func (b *addressBook) describeControl(chainID uint64, change verdict.Control) string {
	return change.Describe(func(address common.Address) string { return b.nameAndAddress(chainID, address) })
}

func (b *addressBook) templateFuncs() template.FuncMap {
	return template.FuncMap{
		"pieces":    b.pieces,
		"named":     b.nameAndAddress,
		"wallet":    b.walletName,
		"anyWallet": func(address common.Address) string { return b.policy.Wallets.Named(address) },
		"chain":     b.chainName,
		"control":   b.describeControl,
	}
}
