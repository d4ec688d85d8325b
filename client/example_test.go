package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/big"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/accounts/abi/bind/v2"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/verdict"
)

// Every transaction that go-ethereum's bindings make is judged before the key signs it.
func ExampleClient_SignerFn() {
	ctx := context.Background()
	guard, err := client.New(client.Options{URL: guardURL, Token: token, DID: did})
	if err != nil {
		log.Fatal(err)
	}
	opts := bind.NewKeyedTransactor(wallet.Key, big.NewInt(chainID))
	opts.Signer = guard.SignerFn(ctx, chainID, opts.Signer)

	opts.Value = big.NewInt(params.Ether / 100)
	opts.GasLimit = params.TxGas
	for _, to := range []common.Address{supplier, {}} {
		_, err := bind.NewBoundContract(to, abi.ABI{}, node, node, node).RawTransact(opts, nil)
		if stop, isStop := errors.AsType[*client.StopError](err); isStop {
			fmt.Println("not signed:", stop.Verdict.Decision)
			continue
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("sent to", to)
	}
	// Output:
	// sent to 0x5500000000000000000000000000000000000055
	// not signed: reject
}

// Any other form is signed only once Authorise has returned no error.
func ExampleClient_Authorise() {
	guard, err := client.New(client.Options{URL: guardURL, Token: token, DID: did})
	if err != nil {
		log.Fatal(err)
	}
	request := client.Request{ChainID: chainID, From: wallet.Address, Message: []byte("Good morning")}
	v, err := guard.Authorise(context.Background(), request)
	if err != nil {
		log.Fatal(err)
	}
	hash, err := request.Hash()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(v.Decision, v.Digest == hash)
	// Output: safe true
}

// A dry run shows what a request would meet, and reserves nothing. This one pays more than it says that it does.
func ExampleClient_Check() {
	guard, err := client.New(client.Options{URL: guardURL, Token: token, DID: did})
	if err != nil {
		log.Fatal(err)
	}
	v, err := guard.Check(context.Background(), client.Request{
		ChainID: chainID,
		From:    wallet.Address,
		Calls:   []verdict.BatchCall{{To: &supplier, Value: verdict.AmountOf(params.Ether / 2)}},
		Expect:  &verdict.Expect{Out: []verdict.Expected{{Asset: verdict.Native, Max: "0.3"}}},
		DryRun:  true,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(v.Authorises, v.Findings[0].Code)
	// Output: false intent-mismatch
}

func ExampleClient_Verdicts() {
	ctx := context.Background()
	guard, err := client.New(client.Options{URL: guardURL, Token: token, DID: did})
	if err != nil {
		log.Fatal(err)
	}
	for _, note := range []string{"first", "second", "third"} {
		request := client.Request{ChainID: chainID, From: wallet.Address, Message: []byte("Hello"), Note: note, DryRun: true}
		if _, err := guard.Check(ctx, request); err != nil {
			log.Fatal(err)
		}
	}
	newestTwo := verdict.Filter{Wallet: &wallet.Address, Source: verdict.Intent, Paging: verdict.Paging{Limit: 2}}
	for v, err := range guard.Verdicts(ctx, newestTwo) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(v.Note)
	}
	// Output:
	// third
	// second
}
