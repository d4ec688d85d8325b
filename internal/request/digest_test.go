package request

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
)

// These are one user operation, as a bundler and as its signer would be sent it.
const (
	operation = `{"chainId":1,"entryPoint":BOB,"userOperation":{"sender":ALICE,"nonce":"0x7","callData":"0x1234","verificationGasLimit":1,
		"callGasLimit":2,"preVerificationGas":3,"maxPriorityFeePerGas":4,"maxFeePerGas":5}}`
	typedOperation = `{"typedData":{"primaryType":"PackedUserOperation",
		"domain":{"name":"ERC4337","version":"1","chainId":1,"verifyingContract":BOB},
		"types":{"PackedUserOperation":[{"name":"sender","type":"address"},{"name":"nonce","type":"uint256"},
			{"name":"initCode","type":"bytes"},{"name":"callData","type":"bytes"},
			{"name":"accountGasLimits","type":"bytes32"},{"name":"preVerificationGas","type":"uint256"},
			{"name":"gasFees","type":"bytes32"},{"name":"paymasterAndData","type":"bytes"}]},
		"message":{"sender":ALICE,"nonce":7,"initCode":"0x","callData":"0x1234","preVerificationGas":3,"paymasterAndData":"0x",
			"accountGasLimits":"0x0000000000000000000000000000000100000000000000000000000000000002",
			"gasFees":"0x0000000000000000000000000000000400000000000000000000000000000005"}}}`
)

func TestATypedOperationIsJudgedAsAnOperation(t *testing.T) {
	got := subjectOf(t, expand(typedOperation))
	want := subjectOf(t, expand(operation))
	if got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
	other := subjectOf(t, expand(strings.Replace(typedOperation, "ERC4337", "Other", 1)))
	if !strings.Contains(other, `"kind":"typedData"`) {
		t.Errorf("under another domain it is %s", other)
	}
}

func digestOf(t *testing.T, input string) common.Hash {
	t.Helper()
	parsed, err := Parse(expand(input), chains)
	if err != nil {
		t.Fatalf("%s: %v", input, err)
	}
	digest, err := Digest(parsed.Subject, Versions{})
	if err != nil {
		t.Fatal(err)
	}
	return digest
}

func TestDigestCoversWhatIsSigned(t *testing.T) {
	const tx = `{"chainId":1,"from":ALICE,"to":BOB`
	seen := map[common.Hash]string{}
	for _, input := range []string{
		tx + `}`,
		tx + `,"value":1}`,
		tx + `,"data":"0x00"}`,
		tx + `,"nonce":0}`,
		tx + `,"nonce":1}`,
		tx + `,"authorizationList":[{"chainId":1,"address":BOB,"nonce":0}]}`,
		tx + `,"authorizationList":[{"chainId":0,"address":BOB,"nonce":0}]}`,
		`{"chainId":8453,"from":ALICE,"to":BOB}`,
		`{"chainId":1,"from":BOB,"to":BOB}`,
		`{"chainId":1,"from":ALICE,"to":ALICE}`,
		`{"chainId":1,"from":ALICE,"data":"0x00"}`,
		`{"chainId":1,"from":ALICE,"to":"0x0000000000000000000000000000000000000000","data":"0x00"}`,
		`{"chainId":1,"from":ALICE,"calls":[{"to":BOB}]}`,
		`{"chainId":1,"from":ALICE,"calls":[{"to":BOB},{"to":ALICE}]}`,
		`{"chainId":1,"from":ALICE,"calls":[{"to":ALICE},{"to":BOB}]}`,
	} {
		digest := digestOf(t, input)
		if other, ok := seen[digest]; ok {
			t.Errorf("%s has the digest of %s", input, other)
		}
		seen[digest] = input
	}
	if digestOf(t, tx+`,"gas":1,"maxFeePerGas":9}`) != digestOf(t, tx+`}`) {
		t.Error("a fee bump changes the digest")
	}
}

// The nonce is number 1 of key 1, which JavaScript rounds to number 0.
func TestAnOperationsNonceThatJavaScriptRoundsNeedsQuotes(t *testing.T) {
	const nonce = "18446744073709551617"
	for _, form := range []string{strings.Replace(operation, `"0x7"`, "NONCE", 1), strings.Replace(typedOperation, ":7,", ":NONCE,", 1)} {
		_, err := Parse(expand(strings.Replace(form, "NONCE", nonce, 1)), chains)
		if err == nil || !strings.Contains(err.Error(), "in quotes") {
			t.Errorf("as a number: got %v", err)
		}
		_, err = Parse(expand(strings.Replace(form, "NONCE", `"`+nonce+`"`, 1)), chains)
		if err != nil {
			t.Errorf("in quotes: got %v", err)
		}
	}
}
