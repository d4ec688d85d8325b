// Package hints knows what some well-known functions hand over, by their
// selector alone.
//
// A selector proves nothing about a contract, so a hint can only add a finding.
// It never describes a call, and never makes one trusted.
package hints

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

type call struct {
	*job.Meaning
	from, to common.Address
	args     abi.Value
}

type hint struct {
	function *abi.Function
	apply    func(call)
}

type hints map[[4]byte]hint

func (h hints) on(apply func(call), signatures ...string) {
	for _, signature := range signatures {
		function := abi.MustFunction(signature)
		h[function.Selector] = hint{function, apply}
	}
}

// Read adds to m what a call may hand over.
func Read(m *job.Meaning, from, to common.Address, data []byte) {
	if len(data) < 4 {
		return
	}
	if h, ok := table[[4]byte(data)]; ok {
		// As a lenient contract would read it, with zeros for what is missing.
		const longestHead = 4 + 16*32
		if args, _ := h.function.Decode(common.RightPadBytes(data, longestHead)); args.Valid() {
			h.apply(call{m, from, to, args})
		}
	}
}

// control hands the power of a kind over the account named "account", or else
// over the contract called, to "party". It takes the power from "loser".
func control(kind verdict.ControlKind) func(call) {
	return func(c call) {
		change := verdict.Control{Account: c.to, Kind: kind, Threshold: c.args.Field("threshold").Big().Uint64()}
		if account := c.args.Field("account"); account.Valid() {
			change.Account = account.Address()
		}
		loser, party := c.args.Field("loser"), c.args.Field("party")
		if loser.Valid() {
			removal := change
			removal.Party, removal.Removed = loser.Address(), true
			c.Controls = append(c.Controls, removal)
		}
		if given := c.args.Field("given"); party.Valid() || !loser.Valid() {
			change.Party, change.Removed = party.Address(), given.Valid() && !given.Bool()
			c.Controls = append(c.Controls, change)
		}
	}
}

// ofSafe is control for the functions that a Safe can only call on itself.
func ofSafe(kind verdict.ControlKind) func(call) {
	return func(c call) {
		if c.from == c.to {
			control(kind)(c)
		}
	}
}

// IsAdminRole reports whether an AccessControl role can change the contract, or who holds roles.
func IsAdminRole(role common.Hash) bool {
	for _, name := range []string{"ADMIN_ROLE", "DEFAULT_ADMIN_ROLE", "OWNER_ROLE", "UPGRADER_ROLE"} {
		if role == crypto.Keccak256Hash([]byte(name)) {
			return true
		}
	}
	return role == common.Hash{}
}

func role(c call) {
	if IsAdminRole(common.BytesToHash(c.args.Field("role").Bytes())) {
		control(verdict.AdminRole)(c)
	}
}

func credit(c call) {
	// The zero address stands for the caller, or is refused.
	to := c.args.Field("credited").Address()
	if to == (common.Address{}) {
		return
	}
	const flagBits = 255 // a lender takes the largest number to mean the whole deposit
	isUnbounded := c.args.Field("owed").Valid() || c.args.Field("withdrawn").Big().BitLen() >= flagBits
	c.Credits = append(c.Credits, job.Credit{Payer: c.from, To: to, Unbounded: isUnbounded})
}

// signOrder makes an order fillable with no signature. CoW's id of an order begins with its hash, and Seaport's is not worked out.
func signOrder(c call) {
	if given := c.args.Field("given"); given.Valid() && !given.Bool() {
		return
	}
	signed := job.SignedHash{Maker: &c.from}
	copy(signed.Hash[:], c.args.Field("uid").Bytes())
	c.Hashes = append(c.Hashes, signed)
}

var table = func() hints {
	h := hints{}
	h.on(control(verdict.Owner), "transferOwnership(address party)", "setOwner(address party)", "changeOwner(address party)",
		"setPendingOwner(address party)", "nominateNewOwner(address party)", "renounceOwnership()")
	h.on(control(verdict.ProxyAdmin), "changeAdmin(address party)", "changeProxyAdmin(address account,address party)")
	h.on(control(verdict.AdminRole), "beginDefaultAdminTransfer(address party)")
	h.on(role, "grantRole(bytes32 role,address party)", "renounceRole(bytes32 role,address loser)")
	h.on(control(verdict.Implementation), "upgradeTo(address party)", "upgradeToAndCall(address party,bytes)",
		"upgrade(address account,address party)", "upgradeAndCall(address account,address party,bytes)")
	h.on(func(c call) {
		for _, cut := range c.args.Field("cuts").Items() {
			c.Controls = append(c.Controls, verdict.Control{Account: c.to, Kind: verdict.Implementation, Party: cut.Index(0).Address()})
		}
	}, "diamondCut((address,uint8,bytes4[])[] cuts,address,bytes)")
	// Aave's credit delegation, Morpho's authorisation and Compound's manager.
	h.on(control(verdict.Authority), "approveDelegation(address party,uint256 given)", "setAuthorization(address party,bool given)", "allow(address party,bool given)")

	h.on(ofSafe(verdict.SafeOwner), "addOwnerWithThreshold(address party,uint256 threshold)",
		"removeOwner(address,address loser,uint256 threshold)", "swapOwner(address,address loser,address party)")
	h.on(ofSafe(verdict.Threshold), "changeThreshold(uint256 threshold)")
	h.on(ofSafe(verdict.Module), "enableModule(address party)", "disableModule(address,address loser)", "installModule(uint256,address party,bytes)")
	h.on(ofSafe(verdict.Guard), "setGuard(address party)")
	h.on(ofSafe(verdict.ModuleGuard), "setModuleGuard(address party)")
	h.on(ofSafe(verdict.FallbackHandler), "setFallbackHandler(address party)")
	h.on(ofSafe(verdict.Singleton), "changeMasterCopy(address party)")
	h.on(func(c call) {
		c.Hashes = append(c.Hashes, job.SignedHash{Hash: common.BytesToHash(c.args.Index(0).Bytes()), Safe: &c.to})
	}, "approveHash(bytes32)")
	h.on(signOrder, "setPreSignature(bytes uid,bool given)", // CoW's, and then Seaport's
		"validate(((address,address,(uint8,address,uint256,uint256,uint256)[],(uint8,address,uint256,uint256,uint256,address)[],"+
			"uint8,uint256,uint256,bytes32,uint256,bytes32,uint256),bytes)[])")

	h.on(credit,
		// Vaults, Aave, Compound and Lido.
		"withdraw(uint256,address credited,address)", "redeem(uint256,address credited,address)",
		"supply(address,uint256,address credited,uint16)", "deposit(address,uint256,address credited,uint16)",
		"repay(address,uint256,uint256,address credited)", "withdraw(address,uint256 withdrawn,address credited)",
		"depositETH(address,address credited,uint16)", "withdrawETH(address,uint256 withdrawn,address credited)",
		"withdrawTo(address credited,address,uint256 withdrawn)", "withdrawFrom(address,address credited,address,uint256 withdrawn)",
		"requestWithdrawals(uint256[],address credited)",
		// What Uniswap's position manager holds after a collect.
		"sweepToken(address,uint256,address credited)", "unwrapWETH9(uint256,address credited)",
		// The bridges of the OP Stack, Arbitrum, Across and CCTP.
		"depositETHTo(address credited,uint32,bytes)", "bridgeETHTo(address credited,uint32,bytes)",
		"depositERC20To(address,address,address credited,uint256,uint32,bytes)", "bridgeERC20To(address,address,address credited,uint256,uint32,bytes)",
		"outboundTransfer(address,address credited,uint256,uint256,uint256,bytes)", "withdrawEth(address credited)",
		"depositV3(address,address credited,address,address,uint256,uint256,uint256,address,uint32,uint32,uint32,bytes)",
		"depositForBurn(uint256,uint32,bytes32 credited,address)", "depositForBurn(uint256,uint32,bytes32 credited,address,bytes32,uint256,uint32)")
	h.on(func(c call) {
		c.args = c.args.Index(0)
		credit(c)
	}, "collect((uint256,address credited,uint128 owed,uint128))", // Uniswap's positions
		"mint((address,address,uint24,int24,int24,uint256,uint256,uint256,uint256,address credited,uint256))")
	return h
}()
