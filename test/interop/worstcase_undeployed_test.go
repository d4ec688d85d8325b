//go:build interop

package interop

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

// Anyone can deploy a smart account after its owner has signed. So a run on any other code says nothing of that signature.

// undeployed is a smart account with no code yet, whose operation pays a trusted contract five times its daily limit.
type undeployed struct {
	smartAccount
	shop common.Address
}

func (m *mainnet) newUndeployed() undeployed {
	account := m.newSmartAccount(entryPoint07)
	m.wallets[len(m.wallets)-1]["limits"] = list{object{"asset": "USDC", "per_day": "100"}}
	// The shop takes 500 USDC whatever it is called with.
	shop := common.Address{0x1d}
	take := calldata("transferFrom(address,address,uint256)", account.address, stranger, dollars(500))
	shopCode := program.New().Mstore(take, 0).Call(nil, usdc, 0, 0, len(take), 0, 0)
	m.rpc(nil, "anvil_setCode", shop, hexutil.Bytes(shopCode.Bytes()))
	m.trust("Shop", shop)
	m.trustDelegate("Delegate", simple7702)
	// A verdict asks an EntryPoint only for a nonce, so 0.8 can stand in for 0.9.
	code08 := must(shared.eth.CodeAt(m.t.Context(), entryPoint08.address, nil))
	m.rpc(nil, "anvil_setCode", digest.EntryPoints[digest.EntryPoint09], hexutil.Bytes(code08))
	return undeployed{smartAccount: account, shop: shop}
}

// proposeWith names the account's real factory, unless the members replace it.
func (a undeployed) proposeWith(entryPoint common.Address, members object) proposal {
	operation := a.next(approve(usdc, a.shop, dollars(500)), call(a.shop, "buy()")).unsigned
	maps.Copy(operation, members)
	return proposal{wallet: a.address, request: object{"chainId": 1, "entryPoint": entryPoint, "userOperation": operation}}
}

// Version 0.9 passes over the factory of an account that exists, so a signature stays good whatever factory it names.
func TestAFactoryMustCreateTheAccount(t *testing.T) {
	m := onMainnet(t)
	account := m.newUndeployed()
	// This factory returns the account's address, and creates nothing.
	pretender := common.Address{0x1e}
	m.rpc(nil, "anvil_setCode", pretender, hexutil.Bytes(slices.Concat(
		[]byte{byte(vm.PUSH20)},
		account.address[:],
		[]byte{byte(vm.PUSH0), byte(vm.MSTORE), byte(vm.MSIZE), byte(vm.PUSH0), byte(vm.RETURN)},
	)))
	entryPoint09 := digest.EntryPoints[digest.EntryPoint09]

	// The account's implementation is made to serve 0.9.
	implementation := m.address(call(entryPoint07.factory, "accountImplementation()"))
	code07 := must(shared.eth.CodeAt(t.Context(), implementation, nil))
	m.rpc(nil, "anvil_setCode", implementation, hexutil.Bytes(bytes.ReplaceAll(code07, entryPoint07.address[:], entryPoint09[:])))

	m.expectFinding(m.check(account.proposeWith(entryPoint09, nil)), verdict.Review, "spend-limit")
	// A factory that does create it can also prepare the chain for the run, which is not done once it is passed over.
	m.expectFinding(m.check(account.proposeWith(entryPoint09, nil)), verdict.Review, "state-dependent-outcome")
	pretended := m.check(account.proposeWith(entryPoint09, object{"factory": pretender}))
	m.expectFinding(pretended, verdict.Reject, "would-revert")
}

// Only a key can have a delegate, and nothing but its signature shows that an address with no code is one.
func TestADelegateDoesNotStandInForAnUndeployedAccount(t *testing.T) {
	m := onMainnet(t)
	account := m.newUndeployed()
	owner := account.owner.Address
	m.configure(&m.wallets, "owner", owner)
	unsigned := types.SetCodeAuthorization{ChainID: *uint256.NewInt(1), Address: simple7702}
	byOwner := must(types.SignSetCode(account.owner.Key, unsigned))
	for name, p := range map[string]proposal{
		"unsigned":          account.proposeWith(entryPoint07.address, object{"factory": nil, "factoryData": nil, "eip7702Auth": unsigned}),
		"signed by another": account.proposeWith(digest.EntryPoints[digest.EntryPoint09], object{"eip7702Auth": byOwner}),
	} {
		hash := m.check(p).Digest
		t.Log(name)
		m.expectFinding(m.guard.Check(t, object{"chainId": 1, "from": owner, "message": hash}), verdict.Reject, "blind-hash")
		p.request["from"] = owner
		m.expectFinding(m.check(p), verdict.Reject, "would-revert")
	}
}
