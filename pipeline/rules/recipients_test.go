package rules

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

func init() {
	addTable(blockedParties, []row{
		{name: "a blocked recipient", job: "pay-stranger", change: block(theRecipient), want: reject(addressBlocked)},
		{name: "another address is blocked", job: "pay-stranger", change: block(someoneElse)},
		{name: "a blocked target", job: "call-unknown-function", change: block(theTarget), want: reject(addressBlocked)},
		{name: "a blocked spender", job: "approve-blocked", want: reject(addressBlocked)},
		{name: "revoking a blocked spender", job: "revoke-blocked"},
		{name: "the spender of a permit", job: "permit-stranger", change: block(theSpender), want: reject(addressBlocked)},
		{name: "a router pays its fee to a blocked address", job: "swap-fee-to-blocked", want: reject(addressBlocked)},
		{name: "a router pays its fee to another", job: "swap-fee-24-percent"},
	})
}

// An address has 40 hex digits, of which a look-alike shares the first three and the last four.
func init() {
	addTable(lookAlikes, []row{
		{name: "like no other address", job: "pay-stranger"},
		{
			name: "like a trusted address but for digit 4", job: "pay-stranger",
			change: trust(recipientButForDigit(4)), want: reject(addressPoisoning),
		},
		{name: "like a trusted address but for digit 3", job: "pay-stranger", change: trust(recipientButForDigit(3))},
		{
			name: "like a trusted address but for digit 36", job: "pay-stranger",
			change: trust(recipientButForDigit(36)), want: reject(addressPoisoning),
		},
		{name: "like a trusted address but for digit 37", job: "pay-stranger", change: trust(recipientButForDigit(37))},
		{name: "the trusted address itself", job: "pay-friend"},
		{name: "like the wallet", job: "send-eth-wallet-twin", want: reject(addressPoisoning)},
		{name: "a spender like a built-in router", job: "approve-router-twin", want: reject(addressPoisoning)},
		{name: "the router itself", job: "approve-router"},
		{name: "like an earlier payee", job: "pay-stranger", change: paidBefore(recipientButForDigit(20)), want: review(addressPoisoning)},
		{name: "like an earlier payee, and one itself", job: "pay-stranger", change: paidBefore(recipientButForDigit(20), theRecipient)},
	})
}

func init() {
	addTable(lostRecipients, []row{
		{name: "the coin to the zero address", job: "send-eth-zero-address", want: reject(sendToZero)},
		{name: "the coin to a stranger", job: "send-eth-stranger"},
		{name: "a token to a burn address", job: "pay-burn-address", want: reject(sendToZero)},
		{name: "a token to a precompile", job: "pay-precompile", want: reject(sendToZero)},
		{name: "shares that a vault burns", job: "vault-redeem"},

		{name: "a token to its own contract", job: "send-token-to-itself", want: reject(sendToToken)},
		{name: "a token to a friend", job: "send-token"},
		{name: "a token to another listed token", job: "pay-listed-token", want: reject(sendToToken)},
		{name: "a pool's shares, which it burns at once", job: "batch-return-shares-to-a-pool"},
		{name: "a deposit into a vault", job: "vault-deposit"},
		{name: "a wrap", job: "wrap"},
	})
}

func init() {
	addTable(wrongChainRecipients, []row{
		{name: "an unused key", job: "pay-stranger"},
		{name: "a contract of another chain", job: "pay-stranger", change: recipientOnBase(""), want: review(recipientWrongChain)},
		{
			name: "a chain with a guarded wallet does not answer", job: "pay-stranger",
			change: recipientOnBase("timeout"), want: review(simulationFailed),
		},
		{
			name: "a chain with no guarded wallet does not answer", job: "pay-stranger",
			change: inTurn(recipientOnBase("timeout"), guardOnlyOn(ethereumID)), want: note(recipientWrongChain),
		},
		{name: "a chain does not answer about a trusted recipient", job: "pay-friend", change: recipientOnBase("timeout")},
		{
			name: "a Safe of the operator's that has no code here", job: "pay-stranger",
			change: listRecipientAsSafe(), want: review(recipientWrongChain),
		},
		{name: "the same, where its entry names this chain", job: "pay-stranger", change: listRecipientAsSafe(ethereumID)},
	})
}

func block(blocked party) change {
	return func(in *Input) { in.Policy.Blocked = []common.Address{blocked(in)} }
}

// recipientButForDigit gives an address that differs from the recipient in one hex digit, counted from 1.
func recipientButForDigit(digit int) party {
	return func(in *Input) common.Address {
		address := theRecipient(in)
		bit := byte(0x01)
		if digit%2 == 1 {
			bit = 0x10
		}
		address[(digit-1)/2] ^= bit
		return address
	}
}

// recipientOnBase stands for a look-up of the recipient on another chain. With no failure, it is a contract there.
func recipientOnBase(failure string) change {
	return func(in *Input) {
		in.Elsewhere = []job.Elsewhere{{Address: theRecipient(in), ChainID: baseID, Chain: "base", Failure: failure}}
	}
}

func listRecipientAsSafe(chains ...uint64) change {
	return func(in *Input) {
		in.Policy.Wallets = append(in.Policy.Wallets, policy.Party{Address: theRecipient(in), Chains: chains, Safe: true})
	}
}

func TestLookAlikesOfVanityAddresses(t *testing.T) {
	const (
		zerosInFront = "0x00000a71d3c94be2058f6a17c40de9b35f2c81d7"
		zerosAround  = "0x00000a71d3c94be2058f6a17c40de9b35f2c0000"
	)
	for name, tc := range map[string]struct {
		known, other string
		want         bool
	}{
		"zeros in front, and another end":  {zerosInFront, "0x000003e8b1f7605cd92a4e38b07c16fa94d5e20b", false},
		"zeros in front, and the same end": {zerosInFront, "0x000003e8b1f7605cd92a4e38b07c16fa94d581d7", true},
		"only zeros in common":             {zerosAround, "0x000003e8b1f7605cd92a4e38b07c16fa94d50000", false},
		"zeros and one digit":              {zerosAround, "0x00000ae8b1f7605cd92a4e38b07c16fa94d50000", false},
		"zeros and two digits":             {zerosAround, "0x00000a78b1f7605cd92a4e38b07c16fa94d50000", true},
	} {
		if got := LooksLike(common.HexToAddress(tc.known), common.HexToAddress(tc.other)); got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
	}
}
