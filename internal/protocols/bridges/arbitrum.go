package bridges

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/pipeline/job"
)

var arbitrumContracts = []protocol.Contract{{
	Role: "arbitrum-inbox", Name: "Arbitrum Inbox", Can: coinBridge,
	Addresses:  onEthereum("0x4Dbd4fc535Ac27206064B68FfCf827b0A60BAB3f"),
	Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "arbitrum-inbox"), Read: readInbox}},
}, {
	// It cannot PayMinimums: a deposit that buys too little gas is lost unless someone retries it within a week.
	Role: "arbitrum-gateway-router", Name: "Arbitrum Gateway Router", Can: chain.TakePayments | chain.RunPredictably,
	Addresses:  onEthereum("0x72Ce9c846789fdB6fC1f34aC4AD25Dd9ef7031ef"),
	Interfaces: []protocol.Interface{{Descriptor: protocol.MustLoad(files, "arbitrum-gateway-router"), Read: readGatewayRouter}},
}, {
	// The gateways hold the allowances. These are the standard one, the one for custom tokens, and WETH's.
	Role: "arbitrum-gateway", Name: "Arbitrum Gateway", Can: protocol.Bridge,
	Addresses: onEthereum(
		"0xa3A7B6F88361F48403514059F1F16C8E78d60EeC",
		"0xcEe284F754E854890e311e3280b767F80797180d",
		"0xd92023E9d9911199a6711321D1277285e6d4e2db",
	),
}}

var arbitrumTokens = counterparts{"USDC": "USDC.e", "USDT": "USDT", "DAI": "DAI", "WETH": "WETH", "WBTC": "WBTC"}

// aliasOffset is what Arbitrum adds to the address of a caller that has code.
var aliasOffset = common.HexToAddress("0x1111000000000000000000000000000000001111").Big()

func readInbox(c *protocol.Call, _ string) {
	to := c.From
	if !isPlainSender(c) {
		to = common.BigToAddress(new(big.Int).Add(c.From.Big(), aliasOffset))
	}
	transfer := coinTransfer(c, protocol.Arbitrum, to)
	transfer.MayFail = mayGainCodeFirst(c)
	c.Bridge(transfer)
}

// mayGainCodeFirst reports whether a safe request could delegate the caller before this one is mined, so that it pays the alias.
// A delegation uses a nonce, so none can come before the transaction that names the next one.
func mayGainCodeFirst(c *protocol.Call) bool {
	if !c.Policy.Trusted.HasAnyDelegate(c.Network.ID) {
		return false
	}
	named := c.Job.Nonce()
	next := c.Fetch(chain.Reads{Nonces: []common.Address{c.From}}).Nonces[c.From]
	return named == nil || *named != chain.NonceOfKey(c.From, next)
}

// isPlainSender reports whether the caller sends the transaction itself, and has no code when it runs.
func isPlainSender(c *protocol.Call) bool {
	subject := c.Job.Subject
	if c.From != c.Wallet || c.Job.Form().IsCheckedByContract || len(request.Authorizations(subject)) > 0 {
		return false
	}
	caller := c.Fetch(chain.Reads{Accounts: []common.Address{c.From}}).Accounts[c.From]
	return len(caller.Code) == 0
}

// readGatewayRouter reads a deposit of a token. The coin that is sent pays for the gas on Arbitrum.
func readGatewayRouter(c *protocol.Call, _ string) {
	token := c.Arg("token").Address()
	transfer := protocol.BridgeTransfer{
		Gives:   c.Pays(c.Token(token), c.Amount("amount")),
		ChainID: protocol.Arbitrum,
		To:      c.Arg("to").Address(),
		Output:  arbitrumTokens.on(c, protocol.Arbitrum, token),
		Least:   c.Amount("amount"),
	}
	if refundTo := c.Arg("refundTo"); refundTo.Valid() {
		transfer.Refunds = []job.Receipt{{Token: c.Network.NativeToken(), To: refundTo.Address(), ChainID: protocol.Arbitrum}}
	}
	c.Bridge(transfer)
}
