//go:build interop

package interop

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/home"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

// shopper is x402's own client, which has the signer's URL and no key, and the seller that it buys from.
type shopper struct {
	*bazaar
	shop    string
	urls    io.Writer
	results *json.Decoder
}

func (b *bazaar) startShopper(t *testing.T) shopper {
	signer := guarded{url: b.guard.URL, token: b.guard.Token(t, home.Agent), did: b.guard.DID}.signerFor(t, buyer, "--hold", "0")
	client := exec.CommandContext(t.Context(), "node", "x402-buyer.mjs", strings.TrimSuffix(signer, "local")+"ethereum")
	client.Stderr = t.Output()
	urls, inErr := client.StdinPipe()
	results, outErr := client.StdoutPipe()
	gt.Must(t, errors.Join(inErr, outErr, client.Start()))
	t.Cleanup(func() { _ = client.Wait() })

	server := exec.CommandContext(t.Context(), "node", "x402-seller.mjs", b.url, facilitator.Hex(), usdc.Hex(), seller.Hex())
	shop := strings.TrimPrefix(awaitLine(t, server, "selling at"), "selling at ")
	return shopper{bazaar: b, shop: shop, urls: urls, results: json.NewDecoder(results)}
}

// buy returns what the client says of a purchase, and what the seller has gained by it.
func (s shopper) buy(path string) (result string, gained *big.Int) {
	s.t.Helper()
	before := s.balance(seller)
	_, err := fmt.Fprintln(s.urls, s.shop+path)
	gt.Must(s.t, errors.Join(err, s.results.Decode(&result)))
	return result, new(big.Int).Sub(s.balance(seller), before)
}

// quoteOf returns a quote as it comes: from the header, or else from the body.
func (s shopper) quoteOf(path string) string {
	answer, err := http.DefaultClient.Do(must(http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.shop+path, nil)))
	gt.Must(s.t, err)
	defer answer.Body.Close()
	return cmp.Or(answer.Header.Get("Payment-Required"), string(must(io.ReadAll(answer.Body))))
}

// newest returns the verdicts on the last requests that the signer made, oldest first.
func (s shopper) newest(count int) []verdict.Verdict {
	query := url.Values{"source": {string(verdict.Intent)}, "limit": {fmt.Sprint(count)}}
	verdicts := fetch[verdict.Page[verdict.Verdict]](s.watch, "/v1/verdicts", query).Items
	slices.Reverse(verdicts)
	return verdicts
}

// withQuote asks again about what the client has signed, now with a quote of the seller's.
func (s shopper) withQuote(v verdict.Verdict, path string) *verdict.Verdict {
	member := object{"url": s.shop + path, "quote": s.quoteOf(path), "purchase": "again"}
	return s.guard.Check(s.t, object{"typedData": v.Subject.TypedData, "x402": member, "dryRun": true})
}

func (b *bazaar) buyThroughTheSigner(t *testing.T) {
	s := b.startShopper(t)
	for _, sale := range []struct {
		path       string
		price      *big.Int
		signatures int
	}{
		{"/exact", cents(1), 1},
		{"/v1", cents(2), 1},
		// Each of these is for more than Permit2 may take so far, so the client signs its approval too.
		{"/permit", dollars(100), 2},
		{"/approve", dollars(50), 2},
		// The seller takes 1.50 of at most 5.
		{"/upto", cents(150), 1},
	} {
		result, gained := s.buy(sale.path)
		if result != "200" || gained.Cmp(sale.price) != 0 {
			t.Fatalf("%s: the seller gained %s, and the client says: %s", sale.path, gained, result)
		}
		signed := s.newest(sale.signatures)
		for _, v := range signed {
			if v.Subject.Kind == verdict.TypedData {
				gt.Expect(t, s.withQuote(v, sale.path), verdict.Safe)
			}
		}
		gt.Expect(t, s.withQuote(signed[0], "/drain"), verdict.Reject, "payment-mismatch")
		s.expectSettled(&signed[0])
	}

	for _, path := range []string{"/drain", "/drain-upto"} {
		result, gained := s.buy(path)
		if !strings.Contains(result, "spend-limit") || gained.Sign() != 0 {
			t.Errorf("%s: the seller gained %s, and the client says: %s", path, gained, result)
		}
	}
}
