package safe

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"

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
