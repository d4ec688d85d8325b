package ledger

import (
	"testing"

	json "github.com/go-json-experiment/json/v1"
)

func TestAKeyInARecordIsBase64(t *testing.T) {
	const stored = `{"reservation":"cgD7/w=="}`
	stake := Stake{Reservation: reservationsTable.key("\x00\xfb\xff")}
	encoded, err := json.Marshal(stake)
	if err != nil || string(encoded) != stored {
		t.Errorf("encoded as %s: %v", encoded, err)
	}
	var decoded Stake
	err = json.Unmarshal([]byte(stored), &decoded)
	if err != nil || decoded.Reservation != stake.Reservation {
		t.Errorf("decoded as %q: %v", decoded.Reservation, err)
	}
}
