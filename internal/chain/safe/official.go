package safe

import (
	"bytes"
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// singletons holds the code hash of each release, and of its L2 form. A singleton
// has no settings of its own, so its code says all, wherever it is deployed.
var singletons = map[common.Hash]Version{
	common.HexToHash("0xe1f1593df76e69abc2d692792c80f329457551d5e83dde597546a1d58764da80"): "1.0.0",
	common.HexToHash("0x56b8be58b5ad629a621593a2e5e5e8e9a28408dc06e95597497b303902772e45"): "1.1.1",
	common.HexToHash("0x2ae2d1231f0d754a7fa4f5e5d0e5554085e1b500d8e09f95aaaaa3f49c0db922"): "1.2.0",
	common.HexToHash("0xbba688fbdb21ad2bb58bc320638b43d94e7d100f6f3ebaab0a4e4de6304b1c2e"): "1.3.0",
	common.HexToHash("0x21842597390c4c6e3c1239e434a682b054bd9548eee5e9b1d6a4482731023c0f"): "1.3.0",
	common.HexToHash("0x1fe2df852ba3299d6534ef416eefa406e56ced995bca886ab7a553e6d0c5e1c4"): "1.4.1",
	common.HexToHash("0xb1f926978a0f44a2c0ec8fe822418ae969bd8c3f18d61e5103100339894f81ff"): "1.4.1",
	common.HexToHash("0xdda019cbd7c867a533a2a86e5c53434fdc50b13122b5a5ddb4a8df61b31c20f2"): "1.5.0",
	common.HexToHash("0x180193227186ccb85316c94db1f0d156ed932b14712cfaac78901899178572dc"): "1.5.0",
}

// proxies holds the code hashes of the proxies of 1.1.1, 1.3.0, 1.4.1 and 1.5.0.
var proxies = []common.Hash{
	common.HexToHash("0xaea7d4252f6245f301e540cfbee27d3a88de543af8e49c5c62405d5499fab7e5"),
	common.HexToHash("0xb89c1b3bdf2cf8827818646bce9a8f6e372885f8c55e5c07acbd307cb133b000"),
	common.HexToHash("0xd7d408ebcd99b2b70be43e20253d6d92a8ea8fab29bd3be7f55b10032331fb4c"),
	common.HexToHash("0x4e381985ca68b3e5d27b4425fa581c19cf33146d3f887a3cfca96f55528ea46f"),
}

// SingletonVersion returns the release whose code has this hash, or "".
func SingletonVersion(codeHash common.Hash) Version { return singletons[codeHash] }

// IsProxy reports whether code is that of an official Safe proxy.
func IsProxy(codeHash common.Hash) bool { return slices.Contains(proxies, codeHash) }

// OfficialVersion returns the version of a Safe whose proxy and singleton are both official, or "".
func OfficialVersion(ctx context.Context, state *chain.State, account verdict.Account) (Version, error) {
	if !account.IsSafeProxy() || !IsProxy(*account.CodeHash) {
		return "", nil
	}
	singleton, err := state.Account(ctx, account.Proxy.Implementation)
	return SingletonVersion(singleton.CodeHash), err
}

// Purpose is what a library does in the Safe that calls it.
type Purpose string

// The purposes. MultiSend includes MultiSendCallOnly.
const (
	MultiSend   Purpose = "MultiSend"
	SignMessage Purpose = "SignMessageLib"
	Migration   Purpose = "SafeMigration"
)

// Library is an official target of a delegatecall.
type Library struct {
	Purpose   Purpose
	Version   Version
	codeHash  string
	addresses []string
}

var libraries = []Library{
	{MultiSend, "1.1.1", "0xe4e9b4d4c1e3ff06cd51afe0b51eb1b22c0bab51eab38d428ee74540a5ff603e", []string{"0x8D29bE29923b68abfDD21e541b9374737B49cdAD"}},
	{MultiSend, "1.3.0", "0xea3cd4564369cbf8fc26ee65c7f0ba817895866824160662a75f266ef84e45cf", []string{"0xA238CBeb142c10Ef7Ad8442C6D1f9E89e07e7761", "0x998739BFdAAdde7C933B942a68053933098f9EDa"}},
	{MultiSend, "1.4.1", "0xbe8c0a076af4c2555e37ce30e86a260c5d695e7f1f372621e64eb3b8f91afcea", []string{"0x38869bf66a61cF6bDB996A6aE40D5853Fd43B526"}},
	{MultiSend, "1.5.0", "0x6162351242f2689768583ab62161154ad1e0454a1f7706f20ec2346dfd0e157d", []string{"0x218543288004CD07832472D464648173c77D7eB7"}},
	{MultiSend, "1.3.0", "0xa9865ac2d9c7a1591619b188c4d88167b50df6cc0c5327fcbd1c8c75f7c066ad", []string{"0x40A2aCCbd92BCA938b02010E17A5b8929b49130D", "0xA1dabEF33b3B82c7814B6D82A79e50F4AC44102B"}},
	{MultiSend, "1.4.1", "0xecd5bd14a08c5d2122379900b2f272bdf107a7e92423c10dd5fe3254386c9939", []string{"0x9641d764fc13c8B624c04430C7356C1C7C8102e2"}},
	{MultiSend, "1.5.0", "0xcdbdcec38d2f1c7d961b0029ff8416b7e86e9974d6f0e9c9580c7d17fcfb6663", []string{"0xA83c336B20401Af773B6219BA5027174338D1836"}},
	{SignMessage, "1.3.0", "0x3ac65dea3cc9dd0d7b7b800f834e3d73415b4e944bb94555c3e4a08fb137e918", []string{"0xA65387F16B013cf2Af4605Ad8aA5ec25a2cbA3a2", "0x98FFBBF51bb33A056B08ddf711f289936AafF717"}},
	{SignMessage, "1.4.1", "0x525c754a46b79e05543a59bb61e8de3c9eee0d955a59352409cbe67ea1077528", []string{"0xd53cd0aB83D845Ac265BE939c57F53AD838012c9"}},
	{SignMessage, "1.5.0", "0xd61840855da008da59a00fc03fb71455b4f70bdca1f56f9504f072ed8d90c50e", []string{"0x4FfeF8222648872B3dE295Ba1e49110E61f5b5aa"}},
	{Migration, "1.4.1", "0xc00d7921460cd5a05393e7772e634bd7d212f356356aa3a77f0120a9b8e25e99", []string{"0x526643F69b81B008F46d95CD5ced5eC0edFFDaC6"}},
	{Migration, "1.4.1", "0xa83e7be2fa20c96dc9575e3937239d552f3831ea437d7c96397eec8736f0cba0", []string{"0xfF83F6335d8930cBad1c0D439A841f01888D9f69"}},
	{Migration, "1.5.0", "0x52d7472fa02c3a574544f9b5a4ed4c7777e4e3315217e368926b51e1cc6014ea", []string{"0x6439e7ABD8Bb915A5263094784C5CF561c4172AC"}},
}

// LibraryAt returns the library that an address is reserved for.
func LibraryAt(address common.Address) (Library, bool) {
	return findLibrary(func(l Library) bool {
		return slices.ContainsFunc(l.addresses, func(hex string) bool { return common.HexToAddress(hex) == address })
	})
}

// LibraryWith returns the library that has this code.
func LibraryWith(code []byte) (Library, bool) {
	exact, blanked := crypto.Keccak256Hash(code).Hex(), crypto.Keccak256Hash(withoutOwnAddress(code)).Hex()
	return findLibrary(func(l Library) bool { return l.codeHash == exact || l.Purpose == MultiSend && l.codeHash == blanked })
}

func findLibrary(matches func(Library) bool) (Library, bool) {
	if i := slices.IndexFunc(libraries, matches); i >= 0 {
		return libraries[i], true
	}
	return Library{}, false
}

// withoutOwnAddress blanks the one immutable of MultiSend: its own address,
// which it uses only to refuse a direct call.
func withoutOwnAddress(code []byte) []byte {
	push := append([]byte{byte(vm.PUSH32)}, make([]byte, 12)...)
	i := bytes.Index(code, push) + len(push)
	if i < len(push) || i+common.AddressLength > len(code) {
		return code
	}
	return slices.Concat(code[:i], make([]byte, common.AddressLength), code[i+common.AddressLength:])
}
