package chain_test

import (
	"math/big"
	"net/url"
	"reflect"
	"testing"

	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/consensus/misc/eip4844"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/clearwatch/clearwatch/internal/chain"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

func TestEveryKnownChainHasTwoHosts(t *testing.T) {
	for _, network := range chain.Known() {
		hosts := map[string]bool{}
		for _, endpoint := range network.Endpoints {
			parsed, err := url.Parse(endpoint.URL)
			gt.Must(t, err)
			hosts[parsed.Host] = true
		}
		if len(hosts) < 2 {
			t.Errorf("%s has only %v", network.Name, hosts)
		}
	}
}

// This fails when a new go-ethereum schedules a fork that Rules does not follow.
func TestRulesAreThoseOfGoEthereum(t *testing.T) {
	const farFuture = 1 << 40
	number := big.NewInt(30_000_000)
	for _, theirs := range []*params.ChainConfig{params.MainnetChainConfig, params.SepoliaChainConfig} {
		for _, time := range []uint64{*theirs.AmsterdamTime - 1, *theirs.AmsterdamTime, farFuture} {
			head := new(chain.Header)
			if time >= *theirs.AmsterdamTime {
				head.SlotNumber = new(math.HexOrDecimal64)
			}
			ours := chain.Known().ByID(theirs.ChainID.Uint64()).Rules(head)
			got := ours.Rules(number, true, time)
			want := theirs.Rules(number, true, time)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("chain %d at %d:\n got %+v\nwant %+v", theirs.ChainID, time, got, want)
			}
			blobs := &types.Header{Time: time, ExcessBlobGas: new(uint64(200_000_000))}
			gotFee := eip4844.CalcBlobFee(ours, blobs)
			wantFee := eip4844.CalcBlobFee(theirs, blobs)
			if gotFee.Cmp(wantFee) != 0 {
				t.Errorf("chain %d at %d: the blob fee is %s, want %s", theirs.ChainID, time, gotFee, wantFee)
			}
		}
	}
}
