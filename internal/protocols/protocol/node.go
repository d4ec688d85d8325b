package protocol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clearwatch/clearwatch/verdict"
)

// These say how much of a descriptor's or a stranger's text is kept.
const (
	MaxSummary = 600
	MaxLabel   = 80
	MaxValue   = 600
	// MaxText is how much of a text is examined.
	MaxText = 16 << 10
	// MaxFields bounds what one call shows.
	MaxFields = 1100
)

// Node is a call as it is shown, and the sentence that stands for it in a summary.
type Node struct {
	Shown    verdict.Call
	Sentence string
}

// Show adds a labelled value.
func (n *Node) Show(label, value string) {
	field := verdict.Field{Label: verdict.Clean(label, MaxLabel), Value: verdict.Clean(value, MaxValue)}
	n.Shown.Fields = append(n.Shown.Fields, field)
}

// Hide takes away the values that have one of some labels.
func (n *Node) Hide(labels ...string) {
	n.Shown.Fields = slices.DeleteFunc(n.Shown.Fields, func(field verdict.Field) bool { return slices.Contains(labels, field.Label) })
}

// Say sets the sentence.
func (n *Node) Say(format string, args ...any) { n.Sentence = fmt.Sprintf(format, args...) }

// Wrap makes the node a wrapper of others, which a summary looks through.
func (n *Node) Wrap(children []Node) {
	n.Shown.Calls = append(n.Shown.Calls, CallsOf(children)...)
	if len(children) > 0 {
		n.Sentence = SentenceOf(children)
	}
}

// CallsOf returns the nodes as a verdict has them.
func CallsOf(nodes []Node) []verdict.Call {
	calls := make([]verdict.Call, len(nodes))
	for i, n := range nodes {
		calls[i] = n.Shown
	}
	return calls
}

// SentenceOf joins the nodes' sentences. It leads with a count, so that a summary that is cut short still says how much there is.
func SentenceOf(nodes []Node) string {
	if len(nodes) == 1 {
		return nodes[0].Sentence
	}
	return fmt.Sprintf("%d steps: %s", len(nodes), joinSentences(nodes))
}

func joinSentences(nodes []Node) string {
	const mostSentences = 10
	var sentences []string
	for _, n := range nodes[:min(len(nodes), mostSentences)] {
		sentences = append(sentences, verdict.Clean(n.Sentence, MaxSummary))
	}
	if len(nodes) > len(sentences) {
		sentences = append(sentences, "…")
	}
	return strings.Join(sentences, "; ")
}
