package reverify

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestAVerdictThatCannotBeJudgedAgainHoldsUpNoOther(t *testing.T) {
	records, err := store.Open(filepath.Join(t.TempDir(), "db"), "did:key:test")
	if err != nil {
		t.Fatal(err)
	}
	defer records.Close()
	upgraded := common.Address{1}
	ids := []string{"first", "second", "third"}
	err = records.Update(func(tx store.Tx) error {
		err := tx.PutReliance(store.Reliance{Site: store.Site{ChainID: 1, Contract: upgraded}, Unsettled: true})
		for i, id := range ids {
			v := &verdict.Verdict{
				ID:        id,
				Seq:       uint64(i + 1),
				ChainID:   1,
				Digest:    common.Hash{byte(i)},
				CreatedAt: time.Now(),
				Source:    verdict.Intent,
				Decision:  verdict.Review,
				Proof:     new(verdict.Proof),
			}
			_, v.Prev = tx.Head()
			v.Evidence.Accounts = []verdict.Account{{Address: upgraded}}
			sealed, marshalErr := json.Marshal(v)
			err = errors.Join(err, marshalErr, tx.AddVerdict(v, sealed), tx.UpdateQueue(v, v.CreatedAt))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	var asked []string
	v := &Verifier{Store: records, Recheck: func(_ context.Context, old *verdict.Verdict) (json.RawMessage, error) {
		asked = append(asked, old.ID)
		if old.ID == "second" {
			return nil, pipeline.ErrUnjudgeable
		}
		return nil, nil
	}}
	if err := v.settle(t.Context(), 1, new(Report)); !errors.Is(err, pipeline.ErrUnjudgeable) {
		t.Errorf("the failure is reported as %v", err)
	}
	slices.Sort(asked)
	if !slices.Equal(asked, ids) {
		t.Errorf("only %v were judged again", asked)
	}
}
