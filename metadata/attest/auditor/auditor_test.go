package auditor

import (
	"bytes"
	"math/big"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/common/math"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/signer/core/apitypes"
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/test/auditortest"
	"github.com/clearwatch/clearwatch/test/reference"
)

var (
	key        = crypto.ToECDSAUnsafe(common.Hash{31: 1}.Bytes())
	descriptor = common.Hash{0xde}
)

func TestRegistrySignatures(t *testing.T) {
	checkout := os.DirFS(reference.Path(t, "erc7730-registry"))
	began := time.Now()
	signatures, problems := Load(checkout, ".")
	t.Logf("verified in %s", time.Since(began))
	if len(signatures) != 181 || problems != nil {
		t.Fatalf("%d signatures, and the problems %v", len(signatures), problems)
	}
	library, _ := metadata.LoadLibrary(checkout)
	byHash := map[common.Hash]*metadata.Descriptor{}
	for _, d := range library.Descriptors() {
		byHash[d.Hashes.Canonical] = d
	}
	unmerged := 0
	for _, s := range signatures {
		d := byHash[s.DescriptorHash]
		if d == nil || s.Signer != Default || !s.Expires.IsZero() {
			t.Errorf("%+v: it matches no descriptor, has another signer, or expires", s)
		} else if d.Hashes.Merged != s.DescriptorHash {
			unmerged++
		}
	}
	if unmerged != 135 {
		t.Errorf("%d signatures leave out an include, want 135", unmerged)
	}
}

func TestKnownValues(t *testing.T) {
	file := reference.Read(t, "erc7730-registry/registry/1inch/sigs/calldata-AggregationRouterV3.eip155-1-"+Default.Hex()+".json")
	var f signatureFile
	s, err := Parse(file)
	if err != nil || jsonv2.Unmarshal(file, &f) != nil {
		t.Fatal(err)
	}
	const uid = "7ffd40b57d19cc19cd541c905bf96baf878ad58851456f654f9001c502de6da8"
	for want, got := range map[string][]byte{
		"0x269a902ee1c7335e81ab2f747f9fb82e5c5b558bad3608f9c23166485b40f470": s.DescriptorHash[:],
		"0x1e367da6ea164a43325d190a21d930b07320893c3111d49f526e61936fe937a2": domain,
		"0xf3d38635427f8f1fa6fda3e770176dafa05c4ebfd9d28af09c8c4dc552b0ba4f": f.Sig.Message.digest(),
		"0x" + uid: s.UID[:],
		"0xb469318d0000000000000000000000003846c3a30e62075fa916216b35ef04b8f53931f6" + uid: s.RevocationQuery().Args().Data,
	} {
		if hexutil.Encode(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func TestParse(t *testing.T) {
	expires := time.Date(2040, 1, 1, 0, 0, 0, 0, time.UTC)
	file, uid := auditortest.Sign(t, key, descriptor, expires)
	want := Signature{crypto.PubkeyToAddress(key.PublicKey), uid, descriptor, time.Unix(auditortest.SignedAt, 0).UTC(), expires}
	for name, saved := range map[string]string{
		"as it is":             string(file),
		"with a BOM and CRLF":  "\ufeff" + strings.ReplaceAll(string(file), "\n", "\r\n"),
		"with a time unquoted": strings.Replace(string(file), `"1700000000"`, "1700000000", 1),
	} {
		if got, err := Parse([]byte(saved)); got != want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	file, _ = auditortest.Sign(t, key, descriptor, time.Unix(1<<62, 0))
	if got, err := Parse(file); got.Expires.Year() != 9999 {
		t.Errorf("a far expiry: got %+v, %v", got, err)
	}
}

func TestTampering(t *testing.T) {
	file, _ := auditortest.Sign(t, key, descriptor, time.Unix(1_800_000_000, 0))
	with := func(file []byte, name, value string) []byte {
		return regexp.MustCompile(`"`+name+`": [^,\n]+`).ReplaceAll(file, []byte(`"`+name+`": `+value))
	}
	signed := func(edit func(*apitypes.TypedData)) []byte {
		file, _ := auditortest.SignEdited(t, key, descriptor, time.Time{}, edit)
		return file
	}
	var f signatureFile
	if err := jsonv2.Unmarshal(file, &f); err != nil {
		t.Fatal(err)
	}
	hash := `"` + common.Hash{1}.Hex() + `"`
	address := `"` + Default.Hex() + `"`
	otherV := map[uint8]string{27: "28", 28: "27"}[f.Sig.Signature.V]
	highS := `"` + common.BigToHash(new(big.Int).Sub(crypto.S256().Params().N, f.Sig.Signature.S.Big())).Hex() + `"`

	for cause, files := range map[string][][]byte{
		"did not sign": {
			with(file, "data", hash), with(file, "salt", hash), with(file, "refUID", hash), with(file, "recipient", address),
			with(file, "time", `"1"`), with(file, "expirationTime", `"0"`), with(file, "revocable", "false"), with(file, "signer", address),
			with(file, "r", hash), with(file, "s", hash), with(file, "v", otherV), with(file, "v", "0"),
			with(with(file, "v", otherV), "s", highS),
			signed(func(d *apitypes.TypedData) { d.Domain.ChainId = math.NewHexOrDecimal256(10) }),
			signed(func(d *apitypes.TypedData) { d.Domain.VerifyingContract = Default.Hex() }),
			signed(func(d *apitypes.TypedData) {
				d.PrimaryType = "Dispute"
				d.Types["Dispute"] = d.Types["Attest"]
			}),
		},
		"uid is not":     {with(file, "uid", hash)},
		"schema is not":  {signed(func(d *apitypes.TypedData) { d.Message["schema"] = common.Hash{1}.Hex() })},
		"has version 1":  {signed(func(d *apitypes.TypedData) { d.Message["version"] = 1.0 })},
		"is not a hash":  {signed(func(d *apitypes.TypedData) { d.Message["data"] = descriptor.Hex() + "00" })},
		"not an auditor": {nil, []byte("{}"), file[:100], bytes.Replace(file, []byte(`"salt":`), []byte(`"data": `+hash+`, "salt":`), 1)},
	} {
		for i, tampered := range files {
			if _, err := Parse(tampered); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s, case %d: %v", cause, i, err)
			}
		}
	}
}

func TestLoad(t *testing.T) {
	file, _ := auditortest.Sign(t, key, descriptor, time.Time{})
	signatures, problems := Load(fstest.MapFS{
		"sigs/a.json": {Data: file}, "acme/sigs/b.json": {Data: file},
		"acme/sigs/large.json": {Data: append(bytes.Repeat([]byte(" "), maxFileSize), file...)},
		"acme/vault.json":      {}, "sigs/README.md": {}, "sigs/._a.json": {}, ".git/sigs/a.json": {},
	}, ".")
	if len(signatures) != 2 || len(problems) != 1 || problems[0].File != "acme/sigs/large.json" {
		t.Errorf("%d signatures, and the problems %v", len(signatures), problems)
	}
}
