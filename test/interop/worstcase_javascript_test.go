//go:build interop

package interop

import (
	"bytes"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// A wallet of ethers copies the domain, which turns a key __proto__ into its prototype, and then signs the inherited keys too.
func TestNoPrototypeHidesADomainsContract(t *testing.T) {
	m := onMainnet(t)
	agent := m.newWallet()
	m.blocked = []common.Address{friend}
	m.guard = gt.Start(t, m.configText(shared.url, neverPolls)+"\ntrusted_messages: [{domain: Polls, type: Vote}]\n")
	hidden := object{"chainId": 8453, "verifyingContract": friend}
	data := typedData(object{"name": "Polls", "__proto__": hidden}, object{"choice": 1}, "Vote(uint8 choice)")

	signed := viem[map[string]libraryReading](m, "readEveryWay", string(gt.JSON(t, data)))["ethers"]
	if !bytes.Equal(signed.VerifyingContract, friend[:]) {
		t.Fatalf("ethers signs for the contract %s", signed.VerifyingContract)
	}
	m.expectRefused(object{"chainId": 1, "from": agent.Address, "typedData": data}, "__proto__")
}
