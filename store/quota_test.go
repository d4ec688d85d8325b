package store

import (
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestAQuotaIsOneCallersAndOneDays(t *testing.T) {
	s, err := Open(filepath.Join(t.TempDir(), "store"), "signer")
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const limit = 1 << 20
	evening := time.Date(2027, 1, 1, 23, 59, 0, 0, time.UTC)
	if err := s.Update(func(tx Tx) error { return tx.ChargeQuota("agent", limit, evening) }); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		caller string
		at     time.Time
		want   error
	}{
		"the same day":   {"agent", evening, ErrQuota},
		"another caller": {"trader", evening, nil},
		"the next day":   {"agent", evening.Add(time.Minute), nil},
	} {
		err := s.View(func(v View) error { return v.CheckQuota(c.caller, limit, c.at) })
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
