package fair

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ethereum/go-ethereum/common"
)

// served lets each job ask in turn while the only place is taken, and returns the order in which they get it.
// A job's name is its caller's letter and its wallet's digit.
func served(t *testing.T, jobs string) string {
	q := NewQueue(Limits{Total: 1, PerCaller: 1, PerWallet: 1})
	releaseFirst, err := q.Acquire(t.Context(), Share{Caller: "first"})
	if err != nil {
		t.Fatal(err)
	}
	var order []string
	for name := range strings.FieldsSeq(jobs) {
		go func() {
			release, _ := q.Acquire(t.Context(), Share{Caller: name[:1], Wallet: common.Address{name[1]}})
			order = append(order, name)
			release()
		}()
		synctest.Wait()
	}
	releaseFirst()
	synctest.Wait()
	if len(q.callers)+len(q.wallets)+q.held != 0 {
		t.Errorf("an idle queue keeps %v and %v", q.callers, q.wallets)
	}
	return strings.Join(order, " ")
}

func TestPlacesGoRoundByCallerAndThenByWallet(t *testing.T) {
	for asked, want := range map[string]string{
		"a1 a1 a1 a2":       "a1 a2 a1 a1",
		"a1 a2 a3 b1 b1":    "a1 b1 a2 b1 a3",
		"a1 a1 a2 b1 c1 b1": "a1 b1 c1 a2 b1 a1",
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := served(t, asked); got != want {
				t.Errorf("%s were served as %s, want %s", asked, got, want)
			}
		})
	}
}

func TestAWalletAtItsLimitHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := NewQueue(Limits{Total: 2, PerCaller: 2, PerWallet: 1})
		busy := Share{Caller: "agent", Wallet: common.Address{1}}
		if _, err := q.Acquire(t.Context(), busy); err != nil {
			t.Fatal(err)
		}
		ctx, giveUp := context.WithCancel(t.Context())
		second := make(chan error)
		go func() {
			_, err := q.Acquire(ctx, busy)
			second <- err
		}()
		synctest.Wait()
		if _, err := q.Acquire(t.Context(), Share{Caller: "agent", Wallet: common.Address{2}}); err != nil {
			t.Fatal(err)
		}
		giveUp()
		if <-second == nil || q.held != 2 || len(q.waiting) != 0 {
			t.Errorf("%d places are held, and %d jobs wait", q.held, len(q.waiting))
		}
	})
}
