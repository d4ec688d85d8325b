package signer_test

import (
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/accounts/keystore"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rpc"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"

	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/internal/signer"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// web3Signer stands in for Web3Signer's eth1 mode. It has no eth_signTypedData_v4 and no personal_sign, signs
// for the chain that it was started with, and silently drops chainId, accessList and authorizationList.
type web3Signer struct {
	account       devnet.Account
	chainID       *big.Int
	signatures    atomic.Int64
	beforeSigning func()
}

type web3SignerTx struct {
	To                                                  *common.Address
	Nonce, Gas                                          hexutil.Uint64
	Value, GasPrice, MaxFeePerGas, MaxPriorityFeePerGas *hexutil.Big
	Data                                                hexutil.Bytes
}

func (s *web3Signer) Accounts() []common.Address { return []common.Address{s.account.Address} }

func (s *web3Signer) SignTransaction(args web3SignerTx) (hexutil.Bytes, error) {
	s.noteSignature()
	var fields types.TxData = &types.LegacyTx{
		To: args.To, Nonce: uint64(args.Nonce), Gas: uint64(args.Gas), Value: args.Value.ToInt(), Data: args.Data,
		GasPrice: args.GasPrice.ToInt(),
	}
	if args.MaxFeePerGas != nil {
		fields = &types.DynamicFeeTx{
			To: args.To, Nonce: uint64(args.Nonce), Gas: uint64(args.Gas), Value: args.Value.ToInt(), Data: args.Data,
			GasFeeCap: args.MaxFeePerGas.ToInt(), GasTipCap: args.MaxPriorityFeePerGas.ToInt(),
		}
	}
	return types.MustSignNewTx(s.account.Key, types.LatestSignerForChainID(s.chainID), fields).MarshalBinary()
}

func (s *web3Signer) Sign(_ common.Address, message hexutil.Bytes) (hexutil.Bytes, error) {
	return s.signHash(accounts.TextHash(message))
}

func (s *web3Signer) SignTypedData(_ common.Address, data apitypes.TypedData) (hexutil.Bytes, error) {
	hash, _, err := apitypes.TypedDataAndHash(data)
	if err != nil {
		return nil, err
	}
	return s.signHash(hash)
}

func (s *web3Signer) signHash(hash []byte) (hexutil.Bytes, error) {
	s.noteSignature()
	signature, err := crypto.Sign(hash, s.account.Key)
	if err != nil {
		return nil, err
	}
	signature[64] += 27
	return signature, nil
}

func (s *web3Signer) noteSignature() {
	s.signatures.Add(1)
	if s.beforeSigning != nil {
		s.beforeSigning()
	}
}

func (a *agent) useWeb3Signer(chainID int64) *web3Signer {
	upstream := &web3Signer{account: a.Account, chainID: big.NewInt(chainID)}
	methods := rpc.NewServer()
	gt.Must(a.t, methods.RegisterName("eth", upstream))
	server := httptest.NewServer(methods)
	a.t.Cleanup(server.Close)
	a.useUpstream(server.URL, common.Address{})
	return upstream
}

func (a *agent) useUpstream(url string, address common.Address) {
	key, err := signer.UpstreamKey(a.t.Context(), url, address)
	gt.Must(a.t, err)
	a.options.Key = key
	a.restart()
}

func testWeb3Signer(t *testing.T, a *agent) {
	a.useWeb3Signer(1337)
	testMessages(t, a)
	a.send(pay(common.Big1))
	a.send(with(pay(common.Big1), "type", "0x0"))

	const wrong = "signed something else than was judged"
	expectError(t, a.ask("eth_signTransaction", with(pay(common.Big1), "accessList", accessList)), -32603, wrong)
	a.useWeb3Signer(1)
	expectError(t, a.ask("eth_signTransaction", pay(common.Big1)), -32603, wrong)
	expectError(t, a.ask("eth_sendTransaction", with(pay(common.Big1), "type", "0x0")), -32603, wrong)
	a.expectMined(2)
}

// testGethUpstream gives the key to a real geth, which has no method for typed data.
func testGethUpstream(t *testing.T, a *agent) {
	keys := keystore.NewKeyStore(t.TempDir(), 2, 1)
	account, err := keys.ImportECDSA(a.Key, "")
	gt.Must(t, err)
	gt.Must(t, keys.Unlock(account, ""))
	a.node.AddKeys(keys)

	a.useUpstream(a.node.URL, a.Address)
	a.expectSigned(a.signHello(), messageHash("hello"))
	a.send(with(pay(common.Big1), "accessList", accessList))
	a.send(with(pay(common.Big1), "type", "0x0"))
	a.expectMined(2)
	expectError(t, a.ask("eth_signTypedData_v4", a.Address, vote(1337)), -32603, "the upstream signer answered error -32601")

	if _, err := signer.UpstreamKey(t.Context(), a.node.URL, stranger); !strings.Contains(fmt.Sprint(err), "has no key for") {
		t.Errorf("for an address that it lacks: %v", err)
	}
}

func TestAnUpstreamsURLIsInNoError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, fmt.Sprintf(`{"error":"no %s"}`, r.URL), http.StatusNotFound)
	}))
	defer server.Close()
	for _, url := range []string{server.URL + "/secret", server.URL + "/?key=secret", "http://127.0.0.1:secret"} {
		if _, err := signer.UpstreamKey(t.Context(), url, common.Address{}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
