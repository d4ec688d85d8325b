//go:build interop

package interop

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/internal/abi"
)

// libraryReading is what a library signs. Only ethers, which makes up the domain's type, gives more than the hash.
type libraryReading struct {
	Hash, Separator                  common.Hash
	ChainID, VerifyingContract, Salt hexutil.Bytes
}

// agreesWith allows another type or order of the domain's members, as long as they name the same chain and contract.
func (r libraryReading) agreesWith(judged *abi.TypedData) bool {
	if r.Hash == judged.Hash() {
		return true
	}
	isSameMessage := r.Hash == crypto.Keccak256Hash([]byte{0x19, 0x01}, r.Separator[:], judged.StructHash().Bytes())
	contract, hasContract := judged.VerifyingContract()
	isSameContract := bytes.Equal(r.VerifyingContract, contract[:]) && hasContract || r.VerifyingContract == nil && !hasContract
	return isSameMessage && isSameContract &&
		bytes.Equal(r.ChainID, judged.Domain.Field("chainId").Bytes()) &&
		bytes.Equal(r.Salt, judged.Domain.Field("salt").Bytes())
}

func TestTypedDataThatIsAcceptedMeansTheSameToEthersAndViem(t *testing.T) {
	const documents, leastCompared, mostReported = 40_000, 1000, 5
	m := onMainnet(t)
	generator := oddTypedData{random: rand.New(rand.NewPCG(712, 0))}
	compared := map[string]int{}
	differences := 0
	for range documents {
		text := generator.document()
		judged, err := abi.ParseTypedData([]byte(text))
		if err != nil || judged.Ambiguity != nil {
			continue
		}
		for library, reading := range viem[map[string]libraryReading](m, "readEveryWay", text) {
			compared[library]++
			if !reading.agreesWith(judged) {
				differences++
				t.Errorf("%s signs something else than is judged for %s", library, text)
			}
		}
		if differences >= mostReported {
			return
		}
	}
	if compared["viem"] < leastCompared || compared["ethers"] < leastCompared {
		t.Errorf("too few documents were accepted by both sides: %v", compared)
	}
	t.Logf("compared: %v", compared)
}
