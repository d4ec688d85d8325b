package cases

import (
	"os"
	"path/filepath"
	"testing"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/test/reference"
)

func TestPublicCases(t *testing.T) {
	results, err := Run(reference.Path(t, "erc7730-registry"))
	if err != nil || len(results) != 350 {
		t.Fatalf("%d results: %v", len(results), err)
	}
	for _, r := range results {
		if r.Status != Pass {
			t.Errorf("%s, %s: %s", r.File, r.Description, r.Message)
		}
	}
}

// These files include others from far up the checkout, and embed calls to others.
func TestPartsOfACheckout(t *testing.T) {
	for _, part := range []string{"permit", "permit/testsv2", "safe/testsv2/calldata-Safe-1.4.1.tests.json"} {
		results, err := Run(reference.Path(t, "erc7730-registry/registry/"+part))
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range results {
			if r.Status != Pass {
				t.Errorf("%s, %s: %s", r.File, r.Description, r.Message)
			}
		}
	}
}

func TestOutcomes(t *testing.T) {
	results, err := Run("testdata/testsv2/calldata-vault.tests.json")
	if err != nil || len(results) != 3 {
		t.Fatalf("results = %v: %v", results, err)
	}
	hasEachStatus := results[0].Status == Pass && results[1].Status == Fail && results[2].Status == Error
	if !hasEachStatus || results[1].Message != `field 1 is "1.5 ACME", want "15 ACME"` {
		t.Errorf("results = %v", results)
	}
	const want = `{"intent":"Withdraw","interpolatedIntent":"Withdraw 1.5 ACME","owner":"Acme",` +
		`"fields":[{"label":"Amount","value":"1.5 ACME"}]}`
	if got, _ := json.Marshal(results[1].Rendered); string(got) != want {
		t.Errorf("rendered = %s", got)
	}
}

func TestNothingToRunIsNoSuccess(t *testing.T) {
	dir := t.TempDir()
	if _, err := Run(dir); err == nil {
		t.Error("an empty folder passed")
	}
	broken := filepath.Join(dir, "broken.json")
	if err := os.WriteFile(broken, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if results, err := Run(broken); err != nil || len(results) != 1 || results[0].Status != Error {
		t.Errorf("results = %v: %v", results, err)
	}
}
