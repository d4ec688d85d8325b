package cli

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
)

func TestOutsideTextStaysTextInCSV(t *testing.T) {
	cells := []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", `"=1"`, "a;=1", "a,\"b\"\n=1", "1.5", ""}
	want := []string{"'=1+1", "'+1", "'-1", "'@SUM(A1)", "'=1", `'"=1"`, "a,=1", `a,"b" =1`, "1.5", ""}
	var written strings.Builder
	if err := writeCSV(&written, [][]string{cells}); err != nil {
		t.Fatal(err)
	}
	got, err := csv.NewReader(strings.NewReader(written.String())).Read()
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}
