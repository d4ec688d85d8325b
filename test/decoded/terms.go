package decoded

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

// Case is a call, and all that must be read from it.
type Case struct {
	// Name finds the calldata in the folder's testdata/calldata.txt, which has a name, a tab and the hex on each line.
	Name  string
	Value uint64
	// Summary is not compared if it is empty.
	Summary string
	// Terms has a line for each thing that the call is taken to promise.
	Terms []string
}

// Check reads each case as a call of a contract on Ethereum.
func Check(t *testing.T, contract string, cases []Case) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.Name, func(t *testing.T) {
			j := Call(t, common.HexToAddress(contract), tc.Value, calldataNamed(t, tc.Name))
			if got := termsOf(j); !slices.Equal(got, tc.Terms) {
				t.Errorf("the terms are %q, want %q", got, tc.Terms)
			}
			if tc.Summary != "" && j.Summary != tc.Summary {
				t.Errorf("the summary is %q, want %q", j.Summary, tc.Summary)
			}
		})
	}
}

func calldataNamed(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile("testdata/calldata.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if data, isNamed := strings.CutPrefix(line, name+"\t"); isNamed {
			return common.FromHex(strings.TrimSpace(data))
		}
	}
	t.Fatalf("no calldata is named %q", name)
	return nil
}

func termsOf(j *job.Job) []string {
	var terms []string
	if j.Meaning.Readings[0].IsOpen() {
		terms = append(terms, "open")
	}
	if len(j.Meaning.UnreadOffers) > 0 {
		terms = append(terms, "unbounded")
	}
	for _, transfer := range j.Meaning.Transfers {
		quantity := transfer.Quantity(transfer.Amount)
		terms = append(terms, fmt.Sprintf("%s pays %s %s", shortName(transfer.From), shortName(transfer.To), quantity))
	}
	for _, exchange := range j.Meaning.Exchanges {
		terms = append(terms, string(exchange.Sort))
		for _, outlay := range exchange.Gives {
			terms = append(terms, "gives "+outlay.Quantity(*outlay.Most))
		}
		for _, receipt := range exchange.Gets {
			terms = append(terms, receiptInWords(receipt))
		}
	}
	for _, credit := range (job.Facts{Job: j}).Credits() {
		if credit.To != Wallet {
			terms = append(terms, "credits "+shortName(credit.To))
		}
	}
	return terms
}

func receiptInWords(receipt job.Receipt) string {
	words := shortName(receipt.To) + " gets " + receipt.Quantity(receipt.Least)
	if receipt.Refund {
		words = shortName(receipt.To) + " gets refunds"
	} else if receipt.Least.Sign() == 0 {
		words = shortName(receipt.To) + " may get nothing"
	}
	if receipt.IsElsewhere() {
		words += " on " + job.ChainName(receipt.ChainID)
	}
	return words
}

// shortName is "wallet", or the first byte of any other address.
func shortName(address common.Address) string {
	if address == Wallet {
		return "wallet"
	}
	return fmt.Sprintf("%#x", address[:1])
}
