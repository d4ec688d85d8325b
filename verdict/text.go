package verdict

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/ethereum/go-ethereum/common"
)

// maxQuoted is long enough for an honest revert reason or node error.
const maxQuoted = 160

// Clean makes outside text fit to show: one line of at most limit characters,
// with nothing that is invisible, turns the writing direction or steers a
// terminal.
func Clean(text string, limit int) string {
	visible := strings.Map(visibleRune, text)
	runes := []rune(strings.Join(strings.Fields(visible), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

// visibleRune turns any white space into a space. For a character that cannot
// be seen it returns -1, which makes strings.Map drop it.
func visibleRune(r rune) rune {
	// Nearly all text is printable ASCII, which needs no look into Unicode's tables.
	if ' ' <= r && r <= '~' {
		return r
	}
	if unicode.IsSpace(r) {
		return ' '
	}
	isIgnorable := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	if isIgnorable || !unicode.IsPrint(r) {
		return -1
	}
	return r
}

// Quote cleans, caps and quotes outside text, so that a reader can tell where
// our words end and a stranger's begin.
func Quote(text string) string { return strconv.Quote(Clean(text, maxQuoted)) }

// Named shows an address in full, after its name if it has one. A name alone
// would hide which address it stands for.
func Named(name string, address common.Address) string {
	if name == "" {
		return address.Hex()
	}
	return name + " (" + address.Hex() + ")"
}
