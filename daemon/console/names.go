package console

import (
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/rules"
	"github.com/clearwatch/clearwatch/verdict"
)

// directory names addresses and chains for one page, and finds the addresses that look like others.
type directory struct {
	chains chain.Networks
	policy *policy.Policy
	listed []common.Address
	met    []common.Address // on this page
}

func (c *Console) directory() *directory {
	d := &directory{chains: c.Service.Chains(), policy: c.Service.Policy()}
	for _, party := range slices.Concat(d.policy.Wallets, d.policy.Trusted) {
		d.listed = append(d.listed, party.Address)
	}
	return d
}

var addressText = regexp.MustCompile(`\b0x[0-9a-fA-F]{40}\b`)

// meet takes note of the addresses in a text, so that any two that look alike are marked.
func (d *directory) meet(text string) {
	for _, hex := range addressText.FindAllString(text, -1) {
		d.met = append(d.met, common.HexToAddress(hex))
	}
}

// piece is a run of text, or an address.
type piece struct {
	Text    string
	Address bool
	// A look-alike is cut where it starts and stops to differ from the address that it is Like.
	Like, Start, Middle, End string
}

func (d *directory) pieces(text string) (list []piece) {
	for {
		at := addressText.FindStringIndex(text)
		if at == nil {
			return append(list, piece{Text: text})
		}
		list = append(list, piece{Text: text[:at[0]]}, d.pieceOf(common.HexToAddress(text[at[0]:at[1]])))
		text = text[at[1]:]
	}
}

func (d *directory) pieceOf(address common.Address) piece {
	p, others := piece{Text: address.Hex(), Address: true}, slices.Concat(d.listed, d.met)
	i := slices.IndexFunc(others, func(other common.Address) bool { return rules.LooksLike(address, other) })
	if i < 0 || slices.Contains(d.listed, address) {
		return p
	}
	p.Like = others[i].Hex()
	ours, theirs := strings.ToLower(p.Text), strings.ToLower(p.Like)
	from, to := 0, len(ours)
	for ours[from] == theirs[from] {
		from++
	}
	for ours[to-1] == theirs[to-1] {
		to--
	}
	p.Start, p.Middle, p.End = p.Text[:from], p.Text[from:to], p.Text[to:]
	return p
}

func (d *directory) named(chainID uint64, address common.Address) string {
	if network := d.chains.ByID(chainID); network != nil {
		return verdict.Named(d.policy.Name(network, address), address)
	}
	return address.Hex()
}

// short is for a list, where the wallet is one of the operator's own and its name will do.
func (d *directory) short(chainID uint64, address common.Address) string {
	if party, _ := d.policy.Wallets.Find(chainID, address); party.Name != "" {
		return party.Name
	}
	return address.Hex()
}

func (d *directory) chain(id uint64) string {
	if network := d.chains.ByID(id); network != nil {
		return network.Name
	}
	return "chain " + strconv.FormatUint(id, 10)
}

func (d *directory) helpers() template.FuncMap {
	return template.FuncMap{
		"pieces": d.pieces, "named": d.named, "wallet": d.short, "chain": d.chain,
		"control": func(chainID uint64, c verdict.Control) string {
			return c.Describe(func(address common.Address) string { return d.named(chainID, address) })
		},
	}
}

var helpers = template.FuncMap{
	"clean":  verdict.Clean,
	"stamp":  func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"when":   when,
	"source": func(s verdict.Source) string { return sources[s] },
	// Each state has a sign of its own, so that colour is never the only one.
	"tone": func(state any) string { return tones[strings.ToLower(fmt.Sprint(state))] },
}

// sources has words for each, since "safe" beside a decision would mislead.
var sources = map[verdict.Source]string{
	verdict.Intent: "asked before signing", verdict.FromSafe: "in a Safe's queue", verdict.FromMempool: "seen pending", verdict.FromBlock: "seen mined",
	verdict.ByGate: "sent to the gate", verdict.Recheck: "judged again", verdict.ByOperator: "the operator's word",
}

var tones = map[string]string{
	"safe": "good", "ok": "good", "watching": "good", "attested": "good", "builtin": "good", "mined": "good",
	"review": "warn", "warning": "warn", "failing": "warn", "registry": "warn", "local": "warn", "unchecked": "warn", "reorged": "warn",
	"reject": "bad", "critical": "bad", "blind": "bad", "none": "bad", "revoked": "bad",
}

// when says how far off a time is, as coarsely as a glance needs.
func when(t time.Time) string {
	d, format := time.Since(t), "%d %s ago"
	if d < 0 {
		d, format = -d, "in %d %s"
	}
	switch {
	case d < time.Minute && t.Before(time.Now()):
		return "just now"
	case d < time.Minute:
		return "within a minute"
	case d < 2*time.Hour:
		return fmt.Sprintf(format, d.Round(time.Minute)/time.Minute, "min")
	case d < 48*time.Hour:
		return fmt.Sprintf(format, d/time.Hour, "hours")
	}
	return fmt.Sprintf(format, d/(24*time.Hour), "days")
}
