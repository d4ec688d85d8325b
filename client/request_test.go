package client_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/verdict/digest"
)

var (
	account  = common.Address{0xa1}
	target   = common.Address{0xb2}
	factory  = common.Address{0xc3}
	delegate = common.Address{0xd4}
	calldata = []byte{0x12, 0x34}
)

// mail is the example of EIP-712.
const mail = `{"types": {"Person": [{"name": "name", "type": "string"}, {"name": "wallet", "type": "address"}],
		"Mail": [{"name": "from", "type": "Person"}, {"name": "to", "type": "Person"}, {"name": "contents", "type": "string"}]},
	"primaryType": "Mail",
	"domain": {"name": "Ether Mail", "version": "1", "chainId": 1, "verifyingContract": "0xCcCCccccCCCCcCCCCCCcCcCccCcCCCcCcccccccC"},
	"message": {"from": {"name": "Cow", "wallet": "0xCD2a3d9F938E13CD947Ec05AbC7FE734Df8DD826"},
		"to": {"name": "Bob", "wallet": "0xbBbBBBBbbBBBbbbBbbBbbbbBBbBbbbbBbBbbBBbB"}, "contents": "Hello, Bob!"}}`

// order has what hashers get wrong: an empty name, nested arrays, an empty struct, a negative number and undeclared fields.
const order = `{"types": {"EIP712Domain": [{"name": "name", "type": "string"}, {"name": "chainId", "type": "uint256"}],
		"App:Order": [{"name": "items", "type": "Item[2][]"}, {"name": "delta", "type": "int16"}, {"name": "tag", "type": "bytes3"},
			{"name": "blobs", "type": "bytes[]"}, {"name": "final", "type": "bool"}, {"name": "none", "type": "Empty"}],
		"Item": [{"name": "amount", "type": "uint256"}, {"name": "by", "type": "Agent"}],
		"Agent": [{"name": "name", "type": "string"}], "Empty": [], "Unused": [{"name": "a", "type": "Undeclared"}]},
	"primaryType": "App:Order", "domain": {"name": "", "chainId": "0x539", "site": "undeclared"},
	"message": {"items": [[{"amount": "1606938044258990275541962092341162602522202993782792835301376", "by": {"name": "é"}},
			{"amount": "0xff", "by": {"name": "", "undeclared": 1}}]],
		"delta": -5, "tag": "0x010203", "blobs": ["0x", "0x01"], "final": true, "none": {}, "undeclared": [null]}}`

func operation(version digest.EntryPointVersion, change func(*verdict.UserOperation)) client.Request {
	op := &verdict.UserOperation{
		EntryPoint:           digest.EntryPoints[version],
		Sender:               account,
		Nonce:                verdict.AmountOf(7),
		InitCode:             append(factory.Bytes(), 0x56),
		CallData:             calldata,
		CallGasLimit:         verdict.AmountOf(100_001),
		VerificationGasLimit: verdict.AmountOf(100_002),
		PreVerificationGas:   verdict.AmountOf(50_003),
		MaxFeePerGas:         verdict.AmountOf(2_000_000_004),
		MaxPriorityFeePerGas: verdict.AmountOf(5),
		PaymasterAndData:     slices.Concat(target[:], make([]byte, 32), []byte{1}),
	}
	if change != nil {
		change(op)
	}
	return client.Request{UserOperation: op}
}

func withPaymasterSignature(op *verdict.UserOperation) {
	op.PaymasterAndData = digest.WithPaymasterSignature(op.PaymasterAndData, []byte{0xab, 0xcd})
}

func ofDelegatedKey(op *verdict.UserOperation) {
	op.InitCode = append(digest.Marker7702.Bytes(), 0x56)
	op.Authorization = &verdict.Authorization{ChainID: chainID, Address: delegate, Nonce: 3}
}

func safeTx() *verdict.SafeTx {
	return &verdict.SafeTx{
		Safe: account, To: target, Value: verdict.AmountOf(1), Data: calldata, Operation: 1,
		SafeTxGas: verdict.AmountOf(2), BaseGas: verdict.AmountOf(3), GasPrice: verdict.AmountOf(4),
		GasToken: factory, RefundReceiver: delegate, Nonce: verdict.AmountOf(5),
	}
}

// The hashes are those of viem 2.58, except that of mail, which EIP-712 gives.
func TestTheClientAndTheDaemonHashEveryFormAsOthersDo(t *testing.T) {
	t.Parallel()
	one := big.NewInt(1)
	fee := big.NewInt(2e9)
	legacy := &types.LegacyTx{Nonce: 9, Gas: 30_000, To: &target, Value: one, Data: calldata, GasPrice: fee}
	listed := &types.AccessListTx{
		Nonce: 9, Gas: 30_000, To: &target, Value: one, Data: calldata, GasPrice: fee, AccessList: types.AccessList{{Address: factory}},
	}
	dynamic := &types.DynamicFeeTx{Nonce: 9, Gas: 30_000, To: &target, Value: one, Data: calldata, GasFeeCap: fee, GasTipCap: big.NewInt(5)}
	blob := &types.BlobTx{
		Nonce: 9, Gas: 30_000, To: target, Value: uint256.NewInt(1), Data: calldata,
		GasFeeCap: uint256.NewInt(2e9), GasTipCap: uint256.NewInt(5), BlobFeeCap: uint256.NewInt(6), BlobHashes: []common.Hash{{1}},
	}
	calls := []verdict.BatchCall{{To: &target, Value: verdict.AmountOf(1), Data: calldata}, {Data: []byte{0}}}
	authorization := &types.SetCodeAuthorization{ChainID: *uint256.NewInt(chainID), Address: delegate, Nonce: 3}
	guard := newClient()
	for want, request := range map[string]client.Request{
		"0xfb2e01681413f5ffe6144c48f7223861f2ff433c72a9cdaf8e67896d2c424392": {Tx: types.NewTx(legacy)},
		"0x1b7e0479011927dd2fbe982ec07fa59867d61f0b8da37e8331ca599f60611ab3": {Tx: types.NewTx(listed)},
		"0x79e19cc16dee88161f12d11008d21d97945036e695feaf01a355c21b321e8c27": {Tx: types.NewTx(dynamic)},
		"0x535ac78dfedb855a0ed258e0c0fae9881bbbbafa7809fd2af69f89bb6ea459ac": {Tx: types.NewTx(blob)},
		"0x7feec92eb8105d01d9c145c58d0174a932aacd001657b2e5e430bd51a17d05a4": {Calls: calls},
		"0xbe609aee343fb3c4b28e1df9e632fca64fcfaede20f02e86244efddf30957bd2": {TypedData: []byte(mail)},
		"0x1c93686ff46345963add0cfabef0469253c461a4131f20ff85f065bc7767b34b": {TypedData: []byte(order)},
		"0x3a3c989e93c7a811dccdae69ebff65f9d05c897ec15991be5731616c197a9d64": {Message: []byte("0xzz is text")},
		"0x088c70f4a0e94d341cd3100ca998ff87d69afc9d638ca43483f3cccafec99e93": {Message: []byte("0x1234")},
		"0x5f35dce98ba4fba25530a026ed80b2cecdaa31091ba4958b99b52ea1d068adad": {Message: []byte{}},
		"0xecf7f7150de43a903ca1ed6310aa1270e644bb5a246edfd1d1dba328a526f6ba": {Authorization: authorization},
		"0x95e1d9e622eb30f64d267ac3fed6cf96d13934018e521f63286250e29b28dd71": operation(digest.EntryPoint06, nil),
		"0x605ac02b5bcebc47f735e7d7126cc79bc3de62a7b8786e76fd8b9c50ef8911c8": operation(digest.EntryPoint07, nil),
		"0x75e58752653c42e6ba91b3f21989b39156ae0260e6ad131cc74248d8ec55d6e3": operation(digest.EntryPoint08, nil),
		"0xddf59a47a203783b3ebc168f56a1ab9640cdd58ed3d01ba8d1e860a34046a047": operation(digest.EntryPoint08, ofDelegatedKey),
		"0x3782c34abaa0128634544253d155c654675238826d736706c7cce435dc30de54": operation(digest.EntryPoint09, withPaymasterSignature),
		"0xe837e3d61cb6535f370d6a9125dd90ccce7abb800c9404fa99d72c8b474508dd": {SafeTx: safeTx()},
	} {
		t.Run(want[:10], func(t *testing.T) {
			request.ChainID = chainID
			request.From = account
			request.DryRun = true
			if got := must(request.Hash()); got.Hex() != want {
				t.Errorf("the client's hash is %s", got)
			}
			v := must(guard.Check(t.Context(), request))
			named := &v.Digest
			if request.Tx != nil {
				named = v.SigningHash
			}
			if named.Hex() != want {
				t.Errorf("the daemon's hash is %s", named)
			}
		})
	}
}

func TestAnOldSafeSignsWithoutItsChain(t *testing.T) {
	got := must(client.Request{ChainID: chainID, SafeTx: safeTx(), SafeVersion: "1.1.1"}.Hash())
	if want := "0x8a65894eba4d606ac791478875ed3746ebe7ee1de26419edddb280eae950376f"; got.Hex() != want {
		t.Errorf("got %s, but viem gives %s", got, want)
	}
}

func TestASignedTransactionNamesItsSenderAndHash(t *testing.T) {
	t.Parallel()
	modern := types.LatestSignerForChainID(big.NewInt(chainID))
	legacy := &types.LegacyTx{Gas: 30_000, To: &supplier, GasPrice: big.NewInt(2e9)}
	authorization := must(types.SignSetCode(payer.Key, types.SetCodeAuthorization{Address: delegate, Nonce: 1}))
	setCode := &types.SetCodeTx{
		Gas: 90_000, To: supplier, GasFeeCap: uint256.NewInt(2e9), AuthList: []types.SetCodeAuthorization{authorization},
	}
	for name, tc := range map[string]struct {
		signer types.Signer
		tx     types.TxData
	}{
		"legacy":              {modern, legacy},
		"for no chain":        {types.HomesteadSigner{}, legacy},
		"with authorisations": {modern, setCode},
	} {
		signed := types.MustSignNewTx(payer.Key, tc.signer, tc.tx)
		request := client.Request{ChainID: chainID, Tx: signed, DryRun: true}
		want := tc.signer.Hash(signed)
		v := must(newClient().Check(t.Context(), request))
		if got := must(request.Hash()); got != want || *v.SigningHash != want || *v.Wallet != payer.Address {
			t.Errorf("%s: the client has %s, and the daemon %s of %s, want %s", name, got, v.SigningHash, v.Wallet, want)
		}
	}
}

func TestWhatIsSaidOfARequestReachesTheVerdict(t *testing.T) {
	t.Parallel()
	const quote = `{"x402Version": 2, "accepts": [
		{"scheme": "exact", "network": "eip155:1337", "asset": %q, "amount": "1000", "payTo": %q, "maxTimeoutSeconds": 60}]}`
	v, err := newClient().Check(t.Context(), client.Request{
		ChainID: chainID, From: account, TypedData: []byte(order), Note: "bad \xff byte", DryRun: true, WillRetry: true,
		X402: &client.X402{URL: "https://api.example.com/a", Quote: fmt.Appendf(nil, quote, factory, target), Purchase: "p1"},
	})
	gt.Must(t, err)
	if v.Note != "bad \uFFFD byte" || !v.DryRun || !v.WillRetry || v.X402.Purchase != "p1" || v.X402.Offers[0].PayTo != target {
		t.Errorf("the verdict has %+v", v.Request)
	}
}

func TestARequestThatCannotBeHashedSaysWhy(t *testing.T) {
	typed := func(old, replacement string) client.Request {
		return client.Request{ChainID: chainID, From: account, TypedData: []byte(strings.Replace(order, old, replacement, 1))}
	}
	signedFor := func(id int64) *types.Transaction {
		return must(types.SignTx(payment(target, nil), types.LatestSignerForChainID(big.NewInt(id)), devnet.Wallet.Key))
	}
	elsewhere := operation(digest.EntryPoint07, func(op *verdict.UserOperation) { op.EntryPoint = target })
	elsewhere.ChainID = chainID
	for want, request := range map[string]client.Request{
		"no ChainID":               {From: account, Message: calldata},
		"no From":                  {ChainID: chainID, Message: calldata},
		"but has 0":                {ChainID: chainID, From: account},
		"but has 2":                {ChainID: chainID, From: account, Message: calldata, SafeTx: safeTx()},
		"have 1 want 1337":         {ChainID: chainID, From: account, Tx: types.NewTx(&types.DynamicFeeTx{ChainID: big.NewInt(1)})},
		"have 5 want 1337":         {ChainID: chainID, Tx: signedFor(5)},
		"is signed by":             {ChainID: chainID, From: account, Tx: signedFor(chainID)},
		"set EntryPointVersion":    elsewhere,
		"duplicate object member":  typed(`"final": true`, `"final": true, "final": false`),
		"where wallets round":      typed(`"0xff"`, `9007199254740993`),
		`"final" is missing`:       typed(`"final": true,`, ``),
		`"blobs" is missing`:       typed(`"0x01"]`, `null]`),
		`"tag" is no valid`:        typed(`"0x010203"`, `"0x01"`),
		"is not among its types":   typed(`"primaryType": "App:Order"`, `"primaryType": "Other"`),
		`repeats the member "tag"`: typed(`"name": "delta"`, `"name": "tag"`),
	} {
		if _, err := request.Hash(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
