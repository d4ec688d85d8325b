package request

import (
	"encoding/base64"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/verdict"
)

const (
	solanaOffer = `{"scheme":"exact","network":"solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp","asset":"EPjF","amount":"1","payTo":"9xQe"}`
	quoteV2     = `{"x402Version":2,"error":"Payment required","resource":{"url":"http://API.example.com/weather"},"accepts":[` +
		solanaOffer + `,{"scheme":"exact","network":"eip155:8453","asset":ALICE,"amount":"1000","payTo":BOB,` +
		`"maxTimeoutSeconds":60,"extra":{"name":"USD Coin","version":"2"}}],"extensions":{"bazaar":{"to":BOB,"value":"1"}}}`
	quoteV1 = `{"x402Version":1,"accepts":[{"scheme":"exact","network":"base","maxAmountRequired":"1000","asset":ALICE,"payTo":BOB,` +
		`"resource":"https://api.example.com:443/weather","description":"","maxTimeoutSeconds":60,"extra":null}]}`
)

func parseX402(member string) (*verdict.X402, error) {
	parsed, err := Parse(expand(`{"chainId":8453,"from":ALICE,"x402":`+member+`,"tx":{"to":BOB}}`), chains)
	return parsed.X402, err
}

func TestFormsOfOneQuote(t *testing.T) {
	want := []verdict.Offer{{
		Scheme: verdict.Exact, Method: verdict.ByEIP3009, ChainID: 8453, Asset: verdict.Asset(common.HexToAddress(alice)),
		Amount: verdict.AmountOf(1000), PayTo: common.HexToAddress(bob), MaxTimeoutSeconds: 60, Host: "api.example.com",
	}}
	header := base64.StdEncoding.EncodeToString(expand(quoteV2))
	for name, quote := range map[string]string{
		"version 2":          quoteV2,
		"version 1":          quoteV1,
		"a wrong checksum":   strings.Replace(quoteV1, "BOB", `"`+strings.Replace(bob, "fB", "Fb", 1)+`"`, 1),
		"JSON in a string":   strconv.Quote(string(expand(quoteV1))),
		"the header's value": strconv.Quote(header),
		"the header's line":  strconv.Quote("payment-required: " + header + "\r\n"),
	} {
		got, err := parseX402(`{"url":"https://api.example.com/weather","quote":` + quote + `}`)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !reflect.DeepEqual(got.Offers, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got.Offers, want)
		}
	}
}

func TestKeysInAFetchedURLAreNotKept(t *testing.T) {
	fetch := func(url string) *verdict.X402 {
		got, err := parseX402(`{"url":"` + url + `","purchase":"order 17","quote":` + quoteV2 + `}`)
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	paris := fetch("https://me:secret@API.example.com/weather?city=paris&key=secret#secret")
	kept, _ := json.Marshal(paris)
	if strings.Contains(string(kept), "secret") || paris.URL != "https://api.example.com/weather" || paris.Purchase != "order 17" {
		t.Errorf("it keeps %s", kept)
	}
	if fetch("https://api.example.com/weather?city=paris&key=secret").URLHash != paris.URLHash {
		t.Error("a user or a fragment makes another resource")
	}
	if fetch("https://api.example.com/weather?city=rome&key=secret").URLHash == paris.URLHash {
		t.Error("two queries are taken for one resource")
	}
}

func TestBadX402(t *testing.T) {
	const url = `{"url":"https://api.example.com/",`
	withOffers := func(offers string) string { return url + `"quote":{"x402Version":2,"accepts":[` + offers + `]}}` }
	for _, tc := range []struct{ member, field, cause string }{
		{`"yes"`, "x402", "must be an object"},
		{`{"quote":` + quoteV2 + `}`, "x402.url", "missing"},
		{`{"url":"/weather?key=secret","quote":` + quoteV2 + `}`, "x402.url", "whole URL"},
		{url + `"purchase":"a"}`, "x402.quote", "missing"},
		{url + `"quote":"eyJ4NDAyVmVyc2lvbiI6Miwi"}`, "x402.quote", "whole value"},
		{url + `"quote":{"x402Version":3}}`, "x402.quote.x402Version", "only versions 1 and 2"},
		{withOffers(""), "x402.quote.accepts", "from 1 to 100"},
		{withOffers(strings.Repeat("{},", 100) + "{}"), "x402.quote.accepts", "from 1 to 100"},
		{withOffers(solanaOffer), "x402.quote.accepts", "accepts[0].network: unknown chain"},
		{url + `"quote":` + strings.Replace(quoteV1, `"1000"`, `"$0.01"`, 1) + `}`, "x402.quote.accepts", "not a whole number"},
		{url + `"purchase":"a\nb","quote":` + quoteV2 + `}`, "x402.purchase", "one line"},
		{url + `"purchase":"` + strings.Repeat("a", 129) + `","quote":` + quoteV2 + `}`, "x402.purchase", "at most 128"},
		{url + `"purchaseId":"a","quote":` + quoteV2 + `}`, "x402.purchaseId", "unknown field"},
	} {
		_, err := parseX402(tc.member)
		fault, isOfInput := errors.AsType[*Error](err)
		if !isOfInput || fault.Field != tc.field || !strings.Contains(err.Error(), tc.cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.90s gives %v, want %s: %s", tc.member, err, tc.field, tc.cause)
		}
	}
}

func TestX402OffThePathIsRefused(t *testing.T) {
	input := `{"chainId":8453,"tx":{"from":ALICE,"to":BOB},"options":{"x402":{"url":"https://api.example.com/"}}}`
	if _, err := Parse(expand(input), chains); err == nil {
		t.Error("a quote that would not be checked is passed over")
	}
}
