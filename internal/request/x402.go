package request

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// The limits of the member x402.
const (
	maxOffers = 100
	// maxPurchase is the longest id that x402's extension payment-identifier allows.
	maxPurchase = 128
	maxURL      = 300
	maxScheme   = 40
)

// v1Networks has the names that version 1 of x402 gives to chains.
var v1Networks = map[string]uint64{
	"abstract": 2741, "abstract-testnet": 11124, "avalanche": 43114, "avalanche-fuji": 43113, "base": 8453, "base-sepolia": 84532,
	"celo": 42220, "educhain": 41923, "ethereum": 1, "flare": 14, "iotex": 4689, "megaeth": 4326, "monad": 143, "monad-testnet": 10143,
	"peaq": 3338, "polygon": 137, "polygon-amoy": 80002, "sei": 1329, "sei-testnet": 1328, "sepolia": 11155111,
	"skale-base-sepolia": 324705682, "stable": 988, "stable-testnet": 2201, "story": 1514,
}

// readX402 reads what a request says of the purchase that it pays for.
func (p *parser) readX402(level *object) {
	value, isGiven := level.take("x402")
	if !isGiven {
		return
	}
	if p.X402 != nil {
		level.failf("x402", "the request has another")
	}
	obj := level.open("x402", value)
	fetched := required(obj, inString(parseFetchedURL), "url")
	p.X402 = &verdict.X402{
		URL:      verdict.Clean(fetched.Scheme+"://"+fetched.Host+fetched.EscapedPath(), maxURL),
		URLHash:  crypto.Keccak256Hash([]byte(fetched.String())),
		Host:     hostOf(&fetched),
		Purchase: orZero(optional(obj, inString(parsePurchase), "purchase")),
		Offers:   readOffers(openQuote(obj), p.chains),
	}
	obj.finish()
}

// parseFetchedURL drops the parts that do not say which resource is meant. Its error does not repeat the URL, which may hold a key.
func parseFetchedURL(text string) (url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Scheme == "" || parsed.Hostname() == "" {
		return url.URL{}, errors.New("it must be the whole URL that was fetched, such as https://api.example.com/weather")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	parsed.User = nil
	parsed.Fragment = ""
	return *parsed, nil
}

// hostOf leaves out the usual ports, since a server behind a TLS proxy often takes itself for an http one.
func hostOf(resource *url.URL) string {
	host := strings.ToLower(resource.Host)
	if port := resource.Port(); port == "80" || port == "443" {
		host = strings.TrimSuffix(host, ":"+port)
	}
	return verdict.Clean(host, maxURL)
}

// parsePurchase refuses an id that would have to be cleaned, since two ids could then become one.
func parsePurchase(text string) (string, error) {
	if verdict.Clean(text, maxPurchase) != text {
		return "", fmt.Errorf("it must be one line of at most %d visible characters, with no stray spaces", maxPurchase)
	}
	return text, nil
}

// openQuote takes the quote as an object, as JSON in a string, or as the header PAYMENT-REQUIRED has it.
func openQuote(obj *object) *object {
	value, isGiven := obj.take("quote")
	if !isGiven {
		obj.failf("quote", "it is missing")
	}
	if value.Kind() != jsontext.KindString {
		return obj.open("quote", value)
	}
	text, _ := asString(value)
	decoded, err := decodeQuote(strings.TrimSpace(text))
	if err != nil || decoded.Kind() != jsontext.KindBeginObject || !decoded.IsValid() {
		obj.failf("quote", "it must be the JSON object of the 402 answer, or the whole value of its PAYMENT-REQUIRED header")
	}
	return obj.open("quote", decoded)
}

func decodeQuote(text string) (jsontext.Value, error) {
	if strings.HasPrefix(text, "{") {
		return jsontext.Value(text), nil
	}
	name, value, isWholeLine := strings.Cut(text, ":")
	if isWholeLine && strings.EqualFold(name, "PAYMENT-REQUIRED") {
		text = strings.TrimSpace(value)
	}
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
}

// readOffers returns the entries of "accepts" that a wallet could pay on an EVM chain. The seller writes the
// quote, so other members and entries are passed over. That is safe, since a payment must match an entry that is kept.
func readOffers(quote *object, chains chain.Networks) []verdict.Offer {
	version := required(quote, asUint64, "x402Version")
	if version != 1 && version != 2 {
		quote.failf("x402Version", "it is %d, and only versions 1 and 2 are known", version)
	}
	entries := quote.list("accepts")
	if len(entries) == 0 || len(entries) > maxOffers {
		quote.failf("accepts", "it must list from 1 to %d ways to pay, as a 402 answer does", maxOffers)
		return nil
	}
	resource := peek(quote.members["resource"]).members["url"]
	offers := []verdict.Offer{}
	var firstFault error
	for i, entry := range entries {
		// Each entry has an error of its own, so that one for Solana does not spoil the rest.
		detached := &object{path: quote.path, firstErr: new(error)}
		obj := detached.open(fmt.Sprintf("accepts[%d]", i), entry)
		offer := readOffer(obj, resource, chains)
		if obj.err() == nil {
			offers = append(offers, offer)
		}
		firstFault = cmp.Or(firstFault, obj.err())
	}
	if len(offers) == 0 {
		quote.failf("accepts", "none of its entries can be paid on an EVM chain (%w)", firstFault)
	}
	return offers
}

// readOffer reads one entry. Version 1 names the resource in each, and version 2 once for all.
func readOffer(obj *object, resource jsontext.Value, chains chain.Networks) verdict.Offer {
	asNetwork := inString(func(name string) (uint64, error) {
		if id, isNamed := v1Networks[name]; isNamed {
			return id, nil
		}
		return parseChain(name, chains)
	})
	offer := verdict.Offer{
		Scheme:            verdict.Scheme(verdict.Clean(required(obj, asString, "scheme"), maxScheme)),
		Method:            verdict.ByEIP3009,
		ChainID:           required(obj, asNetwork, "network"),
		Asset:             verdict.Asset(required(obj, asQuotedAddress, "asset")),
		Amount:            required(obj, asAmount, "amount", "maxAmountRequired"),
		PayTo:             required(obj, asQuotedAddress, "payTo"),
		MaxTimeoutSeconds: required(obj, asSeconds, "maxTimeoutSeconds"),
	}
	extra := peek(obj.members["extra"])
	if method := optional(extra, asString, "assetTransferMethod"); method != nil {
		offer.Method = verdict.TransferMethod(verdict.Clean(*method, maxScheme))
	}
	if offer.Scheme == verdict.Upto {
		offer.Method = verdict.ByPermit2
		offer.Facilitator = orZero(optional(extra, asQuotedAddress, "facilitatorAddress"))
	}
	if own, isNamed := obj.take("resource"); isNamed {
		resource = own
	}
	if named, err := inString(parseFetchedURL)(resource); err == nil {
		offer.Host = hostOf(&named)
	}
	return offer
}

// asQuotedAddress ignores the checksum, as the clients that pay a quote do.
func asQuotedAddress(value jsontext.Value) (common.Address, error) {
	text, err := asString(value)
	if err != nil {
		return common.Address{}, err
	}
	return Address(strings.ToLower(text))
}

func asSeconds(value jsontext.Value) (uint32, error) {
	number, err := asNumber(value, 32)
	if err != nil {
		return 0, err
	}
	return uint32(number.Uint64()), nil
}
