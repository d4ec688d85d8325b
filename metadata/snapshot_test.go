package metadata

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/clearwatch/clearwatch/test/reference"
)

func TestASnapshotRendersAsAFolderDoes(t *testing.T) {
	for _, name := range []string{"erc7730-registry", "kaisign/metadata"} {
		fsys := os.DirFS(reference.Path(t, name))
		folder, folderProblems := LoadLibrary(fsys)
		snapshot, snapshotProblems := LoadSnapshot(fsys)
		if snapshot.Len() != folder.Len() || !slices.Equal(snapshotProblems, folderProblems) {
			t.Fatalf("%s: %d descriptors, with problems %v", name, snapshot.Len(), snapshotProblems)
		}
		for i, descriptor := range snapshot.Descriptors() {
			expectSameRenderings(t, descriptor, folder.Descriptors()[i])
		}
	}
}

func TestASnapshotKeepsThePublicFormApart(t *testing.T) {
	const text = `{
		"context": {"contract": {"deployments": [{"chainId": 1, "address": "0x00000000000000000000000000000000000000aa"}]}},
		"display": {"formats": {
			"_hidden(uint256 secret)": {"intent": "Hide", "fields": [{"path": "secret", "label": "Secret"}]},
			"show(uint256 amount)": {"intent": "Show", "fields": [{"path": "amount", "label": "Amount"}]}
		}}
	}`
	fsys := fstest.MapFS{"d.json": {Data: []byte(text)}}
	folder, _ := LoadLibrary(fsys)
	snapshot, problems := LoadSnapshot(fsys)
	if snapshot.Len() != 1 || snapshot.Descriptors()[0].Public == nil {
		t.Fatalf("there is no public form; the problems are %v", problems)
	}
	expectSameRenderings(t, snapshot.Descriptors()[0], folder.Descriptors()[0])
}

func expectSameRenderings(t *testing.T, got, want *Descriptor) {
	t.Helper()
	for i, format := range got.Formats {
		if format.fields != nil {
			t.Errorf("%s, %s: its fields are kept", got.ID, format.intent)
		}
		rendering, err := renderAny(format, rand.New(rand.NewPCG(7730, 1)))
		wanted, wantedErr := renderAny(want.Formats[i], rand.New(rand.NewPCG(7730, 1)))
		if !reflect.DeepEqual(rendering, wanted) || fmt.Sprint(err) != fmt.Sprint(wantedErr) {
			t.Errorf("%s: got %+v and %v, want %+v and %v", got.ID, rendering, err, wanted, wantedErr)
		}
	}
	if want.Public != nil {
		expectSameRenderings(t, got.Public, want.Public)
	}
}
