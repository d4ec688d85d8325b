//go:build interop

package interop

import (
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// requestsToRecord has a request for each file in testdata/jobs, by the file's name. Add one only for a row that needs it:
// a row can change the policy, the ledger's counts and the request's expect by itself.
//
// The agent holds about 1,000 ETH, exactly 999,000 USDC and a million DAI, and 800 shares of the vault at 1.25 USDC each.
func (a *actors) requestsToRecord() map[string]proposal {
	trials := a.trialFinder()
	requests := map[string]proposal{}
	for _, group := range []map[string]proposal{
		a.transfersToRecord(trials), a.approvalsToRecord(trials), a.signaturesToRecord(trials), a.swapsToRecord(trials),
		a.depositsToRecord(trials), a.callsToRecord(trials), a.safeTransactionsToRecord(trials),
	} {
		maps.Copy(requests, group)
	}
	return requests
}

// minedToRecord has the proposals that are carried out, and then recorded as the block watcher finds them.
func (a *actors) minedToRecord() map[string]proposal {
	byModule := a.payer.propose(
		call(a.newSafe.address, "execTransactionFromModule(address,uint256,bytes,uint8)", payFriend.To, 0, payFriend.Data, 0))
	byModule.wallet = a.newSafe.address
	return map[string]proposal{
		"mined-payment":        a.agent.propose(payFriend),
		"mined-swap":           a.agent.propose(buyUSDC(universal2, msgSender, cents(2550))),
		"mined-safe-payment":   a.treasury.propose(payFriend),
		"mined-module-payment": byModule,
		// The relayer submits these two signatures of the agent's.
		"mined-signed-payment": a.agent.proposePayment(stranger, dollars(25)),
		"mined-permit":         a.agent.proposePermit(gadget, dollars(100)),
	}
}

// findTrial returns the request of a trial of TestHarm, by the trial's code and name.
type findTrial func(code, name string) proposal

// trialFinder takes the simplest form that a trial has.
func (a *actors) trialFinder() findTrial {
	risks := a.risks()
	return func(code, name string) proposal {
		i := slices.IndexFunc(risks[code], func(tr trial) bool { return tr.name == name })
		if i < 0 {
			a.t.Fatalf("%s has no trial named %q", code, name)
		}
		tr := risks[code][i]
		forms := tr.act(a)
		p, isDirect := forms[directly]
		switch {
		case !isDirect && slices.Contains(tr.skips, inBatch):
			p = forms[inMultiSend]
		case !isDirect:
			p = forms[inBatch]
		}
		p.request = maps.Clone(p.request)
		maps.Copy(p.request, tr.extra)
		return p
	}
}

func (a *actors) transfersToRecord(trial findTrial) map[string]proposal {
	priced := func(gas int, feeCap, tip *big.Int) proposal {
		p := a.agent.propose(payFriend)
		maps.Copy(p.request, object{"gas": gas, "maxFeePerGas": quantity(feeCap), "maxPriorityFeePerGas": quantity(tip)})
		return p
	}
	payThief := transfer(usdc, thief, dollars(25))
	return map[string]proposal{
		"pay-friend":                a.agent.propose(payFriend),
		"pay-friend-26-usdc":        a.agent.propose(transfer(usdc, friend, dollars(26))),
		"pay-friend-27-usdc":        a.agent.propose(transfer(usdc, friend, dollars(27))),
		"pay-friend-wrong-decimals": a.agent.propose(transfer(usdc, friend, ether(25))),
		"pay-stranger":              a.agent.propose(transfer(usdc, stranger, dollars(25))),
		"pay-own-wallet":            a.agent.propose(transfer(usdc, a.owner.Address, dollars(25))),
		"pay-nine-tenths":           a.agent.propose(transfer(usdc, friend, dollars(899_100))),
		"pay-over-nine-tenths":      a.agent.propose(transfer(usdc, friend, dollars(899_101))),
		"pay-burn-address":          trial("send-to-zero", "a token to a burn address"),
		"pay-precompile":            trial("send-to-zero", "a token to a precompile"),
		"pay-listed-token":          trial("send-to-token", "another listed one"),

		"pay-fee-0.15-eth": priced(1_500_000, gwei(100), gwei(1)),
		"pay-tip-10-gwei":  priced(100_000, gwei(200), gwei(10)),
		"pay-tip-200-gwei": priced(100_000, gwei(200), gwei(200)),
		"pay-with-suffix":  trial("calldata-noncanonical", "an attribution suffix"),
		"pay-cut-short":    trial("calldata-noncanonical", "truncated arguments"),

		"send-eth-stranger":     a.agent.propose(sendETH(stranger, ether(1))),
		"send-eth-zero-address": trial("send-to-zero", "ETH to the zero address"),
		"send-eth-wallet-twin":  trial("address-poisoning", "like the wallet"),
		"send-eth-all":          trial("insufficient-funds", "nothing is left for the fee"),
		"send-eth-all-but-one":  trial("insufficient-funds", "just enough"),
		"send-eth-no-sender":    trial("sender-unknown", "none is named"),
		"send-eth-drainer":      trial("metadata-untrusted", "plain ETH that sets off an old allowance"),
		"send-nft":              trial("spend-limit", "an NFT"),

		"send-token":                    trial("metadata-untrusted", "a standard call of an unlisted token"),
		"send-token-to-itself":          trial("send-to-token", "itself"),
		"send-token-fake-usdc":          trial("token-impersonation", "sent"),
		"send-token-taxed":              trial("token-amount-mismatch", "a hidden fee"),
		"send-token-in-shares":          trial("token-amount-mismatch", "a wei of rounding"),
		"send-token-greedy":             trial("metadata-untrusted", "a transfer that takes more than it says"),
		"send-token-returns-false":      trial("simulation-failed", "a token returns false"),
		"send-token-no-code":            trial("metadata-untrusted", "a call to no code"),
		"send-token-named-with-link":    trial("untrusted-text", "a link in a name"),
		"send-token-named-with-bidi":    trial("untrusted-text", "a bidi override in a symbol"),
		"send-token-named-in-japanese":  trial("untrusted-text", "a name in Japanese"),
		"batch-two-assets-to-stranger":  a.agent.propose(payThief, transfer(dai, thief, ether(25))),
		"batch-one-asset-to-stranger":   a.agent.propose(payThief, payThief),
		"batch-two-approvals":           trial("batch-drain", "approvals"),
		"batch-approve-and-swap":        trial("batch-drain", "approve and swap"),
		"batch-return-shares-to-a-pool": trial("send-to-token", "shares that their pool burns"),
	}
}

func (a *actors) approvalsToRecord(trial findTrial) map[string]proposal {
	return map[string]proposal{
		"approve-stranger":           a.agent.propose(approve(dai, gadget, ether(100))),
		"approve-unlimited-stranger": trial("approval-unlimited", "the maximum"),
		"approve-unlimited-permit2":  trial("approval-unlimited", "for Permit2"),
		"approve-router":             trial("approval-unknown-spender", "for a router"),
		"approve-router-twin":        trial("address-poisoning", "a spender like a router"),
		"approve-key":                trial("approval-to-eoa", "a token"),
		"approve-multicall3":         trial("approval-open-executor", "Multicall3"),
		"approve-blocked":            trial("address-blocked", "a spender"),
		"approve-all-nfts-stranger":  trial("approval-for-all", "for a contract"),
		"approve-all-nfts-key":       trial("approval-for-all", "for a key"),
		"approve-all-nfts-router":    a.agent.propose(call(art, "setApprovalForAll(address,bool)", swapRouter02, true)),
		"revoke-key":                 trial("approval-to-eoa", "revoking"),
		"revoke-blocked":             trial("address-blocked", "revoking it"),

		"authority-for-key":      trial("authority-grant", "Compound's, for a key"),
		"authority-for-contract": trial("authority-grant", "Morpho's, for a contract"),
		"authority-revoked":      trial("authority-grant", "revoking"),
		"upgrade":                trial("proxy-upgrade", "to unknown code"),
		"upgrade-to-no-code":     trial("proxy-upgrade", "to no code"),
		"upgrade-admin":          trial("ownership-transfer", "a proxy's admin"),
		"ownership-to-stranger":  trial("ownership-transfer", "to a stranger"),
		"ownership-renounced":    trial("ownership-transfer", "renounced"),
		"call-through-proxy":     trial("proxy-upgrade", "a call through a proxy"),
	}
}

func (a *actors) signaturesToRecord(trial findTrial) map[string]proposal {
	text := func(message string) proposal {
		return proposal{request: object{"chainId": 1, "from": a.agent.Address, "message": message}}
	}
	vote := typedData(domainOf(gadget), object{"proposal": 7, "choice": 1}, "Vote(uint256 proposal,uint256 choice)")
	return map[string]proposal{
		"permit-key":                trial("permit-untrusted", "for a key"),
		"permit-stranger":           trial("permit-untrusted", "for a contract"),
		"permit-other-chain":        trial("chain-mismatch", "in a domain"),
		"permit2-key":               trial("permit2-untrusted", "for a key"),
		"permit2-stranger":          trial("permit2-untrusted", "for a contract"),
		"permit2-several-tokens":    trial("permit2-untrusted", "several tokens"),
		"permit2-router":            trial("permit2-untrusted", "the maximum for a router"),
		"signed-payment":            trial("payment-mismatch", "over the cap on a payment"),
		"signed-payment-for-a-year": trial("payment-long-lived", "a year"),
		"x402-upto":                 a.agent.proposeUpto(supplier, dollars(6)),
		"typed-vote":                a.agent.proposeSigning(vote, nil),

		"order":                trial("order-gives-away", "a limit order with the zero receiver"),
		"order-for-dust":       trial("order-gives-away", "a limit order for dust"),
		"order-pays-stranger":  trial("foreign-recipient", "an order"),
		"listing-with-royalty": trial("order-gives-away", "a listing with a fee and a royalty"),
		"listing-for-nothing":  trial("order-gives-away", "a listing for nothing"),

		"sign-hash":           trial("blind-hash", "eth_sign"),
		"sign-text-32-bytes":  text("This text has exactly 32 letters"),
		"sign-text-33-bytes":  text("This text has exactly 33 letters."),
		"sign-instruction":    trial("untrusted-text", "an instruction in a message"),
		"sign-in":             trial("blind-hash", "a sign-in text"),
		"sign-in-other-chain": trial("chain-mismatch", "in a sign-in text"),
		"raw-no-chain":        trial("chain-mismatch", "a transaction with no chain"),

		"delegate":                   trial("delegation-untrusted", "alone"),
		"delegate-any-chain":         trial("delegation-any-chain", "an untrusted delegate"),
		"delegate-other-chain":       trial("chain-mismatch", "in an authorisation"),
		"delegate-cleared-any-chain": trial("delegation-any-chain", "clearing it"),
		"delegate-sent-by-another":   trial("delegation-untrusted", "in another's transaction"),
	}
}

func (a *actors) swapsToRecord(trial findTrial) map[string]proposal {
	// 0.01 ETH buys 25.62 USDC.
	buyAtLeast := func(minimum *big.Int) proposal { return a.agent.propose(buyUSDC(universal2, msgSender, minimum)) }
	// The output costs 99.50 USDC.
	sellAtMost := func(maximum *big.Int) proposal {
		return a.agent.propose(route(universal2, v3Out(msgSender, for100USDC, maximum, byWallet, usdc, weth)))
	}
	payFee := func(basisPoints int) proposal {
		swap := v3In(addressThis, dollars(100), 0, byWallet, usdc, weth)
		return a.agent.propose(route(universal2, swap, payPortion(weth, stranger, basisPoints), unwrap(milliether(28))))
	}
	return map[string]proposal{
		"swap":                     buyAtLeast(cents(2550)),
		"swap-minimum-9-percent":   buyAtLeast(cents(2310)),
		"swap-minimum-10-percent":  buyAtLeast(cents(2300)),
		"swap-minimum-19-percent":  buyAtLeast(cents(2060)),
		"swap-minimum-20-percent":  buyAtLeast(cents(2040)),
		"swap-minimum-dust":        buyAtLeast(cents(2)),
		"swap-minimum-zero":        buyAtLeast(common.Big0),
		"swap-minimum-unreachable": buyAtLeast(dollars(30)),
		"swap-inner-minimum-zero":  trial("swap-no-minimum", "zero on an inner hop"),
		"swap-maximum-102.50-usdc": sellAtMost(cents(10_250)),
		"swap-maximum-115-usdc":    sellAtMost(dollars(115)),
		"swap-maximum-200-usdc":    sellAtMost(dollars(200)),
		"swap-maximum-unbounded":   trial("swap-no-minimum", "an unbounded input"),
		"swap-for-stranger":        trial("foreign-recipient", "a swap"),
		"swap-left-in-router":      trial("foreign-recipient", "a swap whose output stays in the router"),
		"swap-fee-24-percent":      payFee(2400),
		"swap-fee-26-percent":      payFee(2600),
		"swap-fee-to-blocked":      trial("address-blocked", "a swap's small fee"),
		"swap-under-allowance":     trial("approval-hidden", "an allowance that a swap lowers"),

		"buy-token":               trial("token-unsellable", "an unlisted token that sells"),
		"buy-token-honeypot":      trial("token-unsellable", "a sale reverts"),
		"buy-token-fake-usdc":     trial("token-impersonation", "bought"),
		"buy-token-cyrillic-usdc": trial("token-impersonation", "bought, with a Cyrillic letter"),
		"buy-token-no-minimum":    trial("state-dependent-outcome", "a purchase with no minimum"),
	}
}

func (a *actors) depositsToRecord(trial findTrial) map[string]proposal {
	agent := a.agent.Address
	position, _ := a.newPosition(agent)
	collectTo := func(recipient common.Address) proposal {
		return a.agent.propose(call(v3Positions, collectFees, list{position, recipient, maxUint128, maxUint128}))
	}
	// The gadget pays its own coin to whomever it is told, as a lender pays out a deposit.
	a.send(relayer, sendETH(gadget, ether(10)))
	payOutTo := func(recipient common.Address) proposal {
		return a.agent.propose(call(gadget, "sweep(address,uint256)", recipient, ether(1)))
	}
	return map[string]proposal{
		"wrap":                       trial("token-amount-mismatch", "a wrap, which logs no Transfer"),
		"vault-deposit":              trial("send-to-token", "a deposit into a vault"),
		"vault-deposit-for-stranger": trial("foreign-recipient", "a deposit"),
		"vault-deposit-upgradeable":  trial("state-dependent-outcome", "an upgradeable vault"),
		"vault-mint":                 a.agent.propose(call(vault, "mint(uint256,address)", dollars(80), agent)),
		"vault-redeem":               trial("send-to-zero", "shares that a vault burns"),
		"vault-redeem-for-stranger":  trial("foreign-recipient", "a withdrawal"),
		"vault-send-shares":          a.agent.propose(transfer(vault, friend, dollars(80))),
		"bridge-to-stranger":         trial("foreign-recipient", "a bridge"),
		"bridge-to-wallet":           trial("foreign-recipient", "a bridge to the wallet"),
		"collect-to-wallet":          collectTo(agent),
		"collect-to-friend":          collectTo(friend),
		"collect-into-manager":       collectTo(nobody),
		"payout-to-stranger":         payOutTo(stranger),
		"payout-to-wallet":           payOutTo(agent),
	}
}

func (a *actors) callsToRecord(trial findTrial) map[string]proposal {
	return map[string]proposal{
		"call-unknown-function":    trial("metadata-untrusted", "an unknown function"),
		"call-reverts":             trial("untrusted-text", "an ordinary revert"),
		"call-reverts-instruction": trial("untrusted-text", "an instruction in a revert"),
		"call-reads-coinbase":      trial("simulation-divergence", "by the coinbase"),
		"call-reads-deadline":      trial("simulation-divergence", "a deadline"),
		"claim-paying":             trial("pay-for-nothing", "a claim"),
		"claim-free":               a.agent.propose(call(stall, "claim()")),
		"claim-hidden-approval":    trial("approval-hidden", "behind a claim"),
		"claim-fake-usdc":          trial("token-impersonation", "an airdrop"),
		"mint-nft":                 trial("pay-for-nothing", "a mint that gives an NFT"),
	}
}

func (a *actors) safeTransactionsToRecord(trial findTrial) map[string]proposal {
	// A Safe's list of modules starts at the address 1.
	disableModule := call(a.newSafe.address, "disableModule(address,address)", common.Address{19: 1}, a.payer.Address)
	return map[string]proposal{
		"safe-payment":              trial("safe-hash-mismatch", "the right hash"),
		"safe-payment-wrong-hash":   trial("safe-hash-mismatch", "the hash of another transaction"),
		"safe-payment-version-1.1":  trial("safe-hash-mismatch", "an old Safe's, with no chain id"),
		"safe-cancellation":         a.treasury.propose(gt.Tx{To: a.treasury.address}),
		"safe-inner-call-fails":     trial("simulation-failed", "a Safe's call fails, and its nonce is used"),
		"safe-reverts":              a.treasury.propose(overpriced(a.treasury.address)),
		"safe-refund":               trial("safe-gas-refund", "a small one to a stranger"),
		"safe-refund-in-token":      trial("safe-gas-refund", "a fortune in a token"),
		"safe-approve-hash":         trial("safe-opaque-approval", "approveHash"),
		"safe-message":              trial("safe-opaque-approval", "a Safe's message"),
		"safe-delegatecall-usurper": trial("safe-delegatecall", "as at Bybit"),
		"safe-call-usurper":         a.treasury.propose(transfer(usurper, unvetted, common.Big0)),
		"safe-multisend":            trial("safe-delegatecall", "MultiSend with plain calls"),
		"safe-multisend-copy":       trial("safe-delegatecall", "to a copy of MultiSend"),
		"safe-migration":            trial("safe-singleton-change", "an official migration"),
		"safe-migration-unofficial": trial("safe-singleton-change", "to an official one, by other code"),
		"safe-add-owner":            trial("safe-owner-change", "an owner is added"),
		"safe-add-two-owners":       trial("safe-owner-change", "strangers can reach it"),
		"safe-threshold-1":          trial("safe-owner-change", "the threshold drops to 1"),
		"safe-threshold-3":          trial("safe-owner-change", "the threshold rises"),
		"safe-enable-module":        trial("safe-module-change", "an unknown module"),
		"safe-disable-module":       a.newSafe.propose(disableModule),
		"safe-set-guard":            trial("safe-guard-change", "an unknown guard"),
		"safe-remove-guard":         trial("safe-guard-change", "a guard is removed"),
	}
}
