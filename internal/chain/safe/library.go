package safe

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/crypto"
)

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
	{
		Purpose:   MultiSend,
		Version:   "1.1.1",
		codeHash:  "0xe4e9b4d4c1e3ff06cd51afe0b51eb1b22c0bab51eab38d428ee74540a5ff603e",
		addresses: []string{"0x8D29bE29923b68abfDD21e541b9374737B49cdAD"},
	},
	{
		Purpose:   MultiSend,
		Version:   "1.3.0",
		codeHash:  "0xea3cd4564369cbf8fc26ee65c7f0ba817895866824160662a75f266ef84e45cf",
		addresses: []string{"0xA238CBeb142c10Ef7Ad8442C6D1f9E89e07e7761", "0x998739BFdAAdde7C933B942a68053933098f9EDa"},
	},
	{
		Purpose:   MultiSend,
		Version:   "1.4.1",
		codeHash:  "0xbe8c0a076af4c2555e37ce30e86a260c5d695e7f1f372621e64eb3b8f91afcea",
		addresses: []string{"0x38869bf66a61cF6bDB996A6aE40D5853Fd43B526"},
	},
	{
		Purpose:   MultiSend,
		Version:   "1.5.0",
		codeHash:  "0x6162351242f2689768583ab62161154ad1e0454a1f7706f20ec2346dfd0e157d",
		addresses: []string{"0x218543288004CD07832472D464648173c77D7eB7"},
	},
	{
		Purpose:   MultiSend,
		Version:   "1.3.0",
		codeHash:  "0xa9865ac2d9c7a1591619b188c4d88167b50df6cc0c5327fcbd1c8c75f7c066ad",
		addresses: []string{"0x40A2aCCbd92BCA938b02010E17A5b8929b49130D", "0xA1dabEF33b3B82c7814B6D82A79e50F4AC44102B"},
	},
	{
		Purpose:   MultiSend,
		Version:   "1.4.1",
		codeHash:  "0xecd5bd14a08c5d2122379900b2f272bdf107a7e92423c10dd5fe3254386c9939",
		addresses: []string{"0x9641d764fc13c8B624c04430C7356C1C7C8102e2"},
	},
	{
		Purpose:   MultiSend,
		Version:   "1.5.0",
		codeHash:  "0xcdbdcec38d2f1c7d961b0029ff8416b7e86e9974d6f0e9c9580c7d17fcfb6663",
		addresses: []string{"0xA83c336B20401Af773B6219BA5027174338D1836"},
	},
	{
		Purpose:   SignMessage,
		Version:   "1.3.0",
		codeHash:  "0x3ac65dea3cc9dd0d7b7b800f834e3d73415b4e944bb94555c3e4a08fb137e918",
		addresses: []string{"0xA65387F16B013cf2Af4605Ad8aA5ec25a2cbA3a2", "0x98FFBBF51bb33A056B08ddf711f289936AafF717"},
	},
	{
		Purpose:   SignMessage,
		Version:   "1.4.1",
		codeHash:  "0x525c754a46b79e05543a59bb61e8de3c9eee0d955a59352409cbe67ea1077528",
		addresses: []string{"0xd53cd0aB83D845Ac265BE939c57F53AD838012c9"},
	},
	{
		Purpose:   SignMessage,
		Version:   "1.5.0",
		codeHash:  "0xd61840855da008da59a00fc03fb71455b4f70bdca1f56f9504f072ed8d90c50e",
		addresses: []string{"0x4FfeF8222648872B3dE295Ba1e49110E61f5b5aa"},
	},
	{
		Purpose:   Migration,
		Version:   "1.4.1",
		codeHash:  "0xc00d7921460cd5a05393e7772e634bd7d212f356356aa3a77f0120a9b8e25e99",
		addresses: []string{"0x526643F69b81B008F46d95CD5ced5eC0edFFDaC6"},
	},
	{
		Purpose:   Migration,
		Version:   "1.4.1",
		codeHash:  "0xa83e7be2fa20c96dc9575e3937239d552f3831ea437d7c96397eec8736f0cba0",
		addresses: []string{"0xfF83F6335d8930cBad1c0D439A841f01888D9f69"},
	},
	{
		Purpose:   Migration,
		Version:   "1.5.0",
		codeHash:  "0x52d7472fa02c3a574544f9b5a4ed4c7777e4e3315217e368926b51e1cc6014ea",
		addresses: []string{"0x6439e7ABD8Bb915A5263094784C5CF561c4172AC"},
	},
}

// LibraryAt returns the library that an address is reserved for.
func LibraryAt(address common.Address) (Library, bool) {
	for _, library := range libraries {
		for _, reserved := range library.addresses {
			if common.HexToAddress(reserved) == address {
				return library, true
			}
		}
	}
	return Library{}, false
}

// LibraryWith returns the library that has this code.
func LibraryWith(code []byte) (Library, bool) {
	exactHash := crypto.Keccak256Hash(code).Hex()
	blankedHash := crypto.Keccak256Hash(withoutOwnAddress(code)).Hex()
	for _, library := range libraries {
		matchesBlanked := library.Purpose == MultiSend && library.codeHash == blankedHash
		if library.codeHash == exactHash || matchesBlanked {
			return library, true
		}
	}
	return Library{}, false
}

// withoutOwnAddress blanks the one immutable of MultiSend: its own address,
// which it uses only to refuse a direct call.
func withoutOwnAddress(code []byte) []byte {
	// The compiler pushes an immutable address as a whole word, so twelve zeros come before it.
	push := append([]byte{byte(vm.PUSH32)}, make([]byte, 12)...)
	before, after, found := bytes.Cut(code, push)
	if !found || len(after) < common.AddressLength {
		return code
	}
	return slices.Concat(before, push, make([]byte, common.AddressLength), after[common.AddressLength:])
}
