package request

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/policy"
)

const (
	payee       = `"to":"0x00000000000000000000000000000000000000b0"`
	plainTx     = `{` + payee + `,"data":"0xabcd","value":"7"}`
	onBase      = `"chainId":8453,`
	readsNoFile = `the guard reads no file`
)

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return `"` + base64.StdEncoding.EncodeToString(packed.Bytes()) + `"`
}

func withChunks(t *testing.T, puts ...string) Context {
	t.Helper()
	context := Context{Chains: chain.Known(), Policy: new(policy.Policy), Chunks: new(Chunks)}
	for _, put := range puts {
		if _, err := context.Chunks.Put([]byte(put)); err != nil {
			t.Fatal(err)
		}
	}
	return context
}

func TestWrappersHoldTheSameRequest(t *testing.T) {
	context := withChunks(t,
		fmt.Sprintf(`{"payloadId":"p","chunk":%q,"index":1,"totalChunks":2}`, plainTx[20:]),
		fmt.Sprintf(`{"payloadRef":"kaisign-payload:p","chunk":%q,"totalChunks":2}`, plainTx[:20]),
		`{"payloadId":"d","chunk":"0xabcd\n","mode":"text"}`,
	)
	want, err := Parse([]byte(`{`+onBase+plainTx[1:]), context)
	if err != nil {
		t.Fatal(err)
	}
	forms := []string{
		`"result":{"built":[{"evmTransaction":` + plainTx + `}],"gasUsd":0.2},"ok":true,"description":"Pay Bob"`,
		`"data":` + plainTx,
		`"request":{"method":"eth_sendTransaction","params":[` + plainTx + `]}`,
		`"txGzipBase64":` + gzipped("\ufeff"+plainTx+"\r\n") + `,"compact":true`,
		`"payloadGzipBase64":` + gzipped(`{"tx":{"transactionRef":"p"}}`),
		`"payloadRef":"kaisign-payload:p","responseMode":"compact"`,
		payee + `,"ethValue":7,"dataRef":"d","skipVerification":true`,
		payee + `,"value":7,"calldataGzipBase64":` + gzipped("0xab\ncd"),
	}
	for _, name := range wrapperNames {
		forms = append(forms, `"`+name+`":`+plainTx, `"`+name+`":[`+plainTx+`]`)
	}
	for _, form := range forms {
		if got, err := Parse([]byte(`{`+onBase+form+`}`), context); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n gives %+v, %v", form, got, err)
		}
	}
	packed := gzipped(`{` + onBase + `"dryRun":true,"willRetry":true,"expect":{},` + plainTx[1:])
	inner, err := Parse([]byte(`{"txGzipBase64":`+packed+`}`), context)
	if err != nil || !inner.DryRun || !inner.WillRetry || inner.Expect == nil {
		t.Errorf("options inside a wrapper give %+v, %v", inner, err)
	}
}

func TestWrappersDropNothingThatMatters(t *testing.T) {
	context := withChunks(t, `{"payloadId":"half","chunk":"{","totalChunks":2}`)
	const unsigned = `"0xdf8001825208940000000000000000000000000000000000000b000180018080"`
	for form, want := range map[string]string{
		`"tx":` + plainTx + `,"approval":` + plainTx:                                        "so does approval",
		`"tx":` + plainTx + `,"first":` + unsigned:                                          "so does first",
		`"tx":` + plainTx + `,"permit2":{"eip712":{"primaryType":"PermitSingle"}}`:          "so does permit2",
		`"tx":` + plainTx + `,"approval":` + fmt.Sprintf("%q", plainTx):                     "so does approval",
		`"tx":` + plainTx + `,"first":{` + payee + `,"callData":"0x01"}`:                    "so does first",
		`"tx":` + plainTx + `,"deploy":{"data":"0x6000","gas":90000}`:                       "so does deploy",
		`"tx":` + plainTx + `,"options":{"expect":{}}`:                                      "options: unknown field",
		`"tx":` + plainTx + `,"options":{"dry_run":true}`:                                   "options: unknown field",
		`"transactions":[` + plainTx + `,` + plainTx + `]`:                                  "it has 2 items",
		`"tx":` + plainTx + `,"value":"8"`:                                                  "value: unknown field",
		`"tx":` + plainTx + `,"dry_run":true`:                                               "dry_run: unknown field",
		`"tx":` + plainTx + `,"expcet":{"out":[]}`:                                          "expcet: unknown field",
		`"expect":{},"tx":{"expect":{},` + plainTx[1:]:                                      "the request has another",
		`"tx":{"memo":1,` + plainTx[1:]:                                                     "tx.memo: unknown field",
		strings.Repeat(`"a":{`, 9) + `"tx":` + plainTx + strings.Repeat(`}`, 9):             "limit of 8 wrappers",
		`"payloadFile":"/etc/hostname"`:                                                     readsNoFile,
		`"tx":{` + payee + `,"dataFile":"/etc/hostname"}`:                                   readsNoFile,
		`"payloadRef":"half"`:                                                               "only 1 of its 2 chunks",
		`"payloadRef":"none"`:                                                               "unknown or has expired",
		`"txGzipBase64":"AAAA"`:                                                             "not gzip",
		`"txGzipBase64":` + gzipped(`{"value":1,"value":2}`):                                "duplicate key",
		`"txGzipBase64":` + gzipped(`{`+strings.Repeat(" ", 64<<20)):                        "limit of 1 MiB",
		`"dataGzipBase64":` + gzipped("0x00") + `,` + plainTx[1:len(plainTx)-1]:             "disagrees",
		`"dataGzipBase64":` + gzipped("0x00") + `,"calldata":"0x01",` + payee:               "disagrees",
		`"txGzipBase64":` + gzipped(plainTx) + `,"payloadGzipBase64":` + gzipped(`{"a":1}`): "disagrees",
	} {
		if _, err := Parse([]byte(`{`+onBase+form+`}`), context); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\n gives %v, want %s", form, err, want)
		}
	}
	got, _ := Parse([]byte(`{`+onBase+`"body":{"chainId":1,`+plainTx[1:]+`}`), context)
	if got.Subject.ChainID != 8453 || got.Subject.SignsForChain == nil {
		t.Errorf("two chains give %+v", got.Subject)
	}
}

func TestNoChainIsAssumedBesideARemarkOnOne(t *testing.T) {
	context := withChunks(t)
	context.Chain = "base"
	for _, remark := range []string{`"network":"ethereum"`, `"quote":{"token":{"chainId":1}}`} {
		form := remark + `,"tx":` + plainTx + `}`
		if _, err := Parse([]byte(`{`+form), context); err == nil || !strings.Contains(err.Error(), "none is assumed") {
			t.Errorf("%s gives %v", remark, err)
		}
		if _, err := Parse([]byte(`{`+onBase+form), context); err != nil {
			t.Errorf("with a chain, %s gives %v", remark, err)
		}
	}
}

func TestWithFiles(t *testing.T) {
	files := map[string]string{"tx.json": "\ufeff" + plainTx, "data.txt": "0xabcd\r\n"}
	read := func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, os.ErrNotExist
	}
	for _, form := range []string{`"txFile":"tx.json"`, payee + `,"value":"7","dataFile":"data.txt"`} {
		input, err := WithFiles([]byte(`{`+onBase+form+`}`), read)
		got, parseErr := Parse(input, withChunks(t))
		if err != nil || parseErr != nil || got.Subject.Data.String() != "0xabcd" {
			t.Errorf("%s gives %s: %v, %v", form, input, err, parseErr)
		}
	}
	if _, err := WithFiles([]byte(`{"txFile":"none"}`), read); err == nil || !strings.HasPrefix(err.Error(), "txFile") {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestChunks(t *testing.T) {
	var chunks Chunks
	put := func(format string, args ...any) (Receipt, error) {
		return chunks.Put(fmt.Appendf(nil, format, args...))
	}
	_, _ = put(`{"payloadId":"a","chunk":"he","totalChunks":2}`)
	receipt, err := put(`{"payloadId":"a","chunk":"llo","totalChunks":2,"index":1}`)
	if err != nil || receipt.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte("hello"))) || receipt.Bytes != 5 {
		t.Errorf("got %+v, %v", receipt, err)
	}
	if receipt, _ := put(`{"payloadId":"a","chunk":"je","totalChunks":2}`); receipt.Complete {
		t.Error("a new payload under an old id took the old one's chunks")
	}
	for input, want := range map[string]string{
		`{"chunk":"","totalChunks":257}`:               "limit is 1 to 256",
		`{"chunk":"","index":1}`:                       "below totalChunks",
		`{"chunk":"","payloadId":"a","totalChunks":3}`: "was 2",
		fmt.Sprintf(`{"chunk":%q,"payloadId":"a","totalChunks":2,"index":1}`, strings.Repeat("x", MaxBytes)): "limit of 1 MiB",
	} {
		if _, err := put("%s", input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gives %v", input, err)
		}
	}
	for range 2 * maxPayloads {
		if _, err := put(`{"chunk":"whole"}`); err != nil || len(chunks.payloads) > maxPayloads {
			t.Fatalf("%d payloads, %v", len(chunks.payloads), err)
		}
	}
	chunks.payloads["a"].expires = time.Now()
	if _, err := chunks.text("a"); err == nil || chunks.Prune() != 1 {
		t.Errorf("an expired payload gives %v", err)
	}
}

func TestAFinishedPayloadsIDIsUsedAgain(t *testing.T) {
	var chunks Chunks
	for _, step := range []struct {
		index                 int
		chunk, whole, message string
	}{
		{0, "a", "", ""},
		{1, "b", "ab", ""},
		{1, "b", "ab", "nothing has changed"},
		// Two requests often start alike.
		{0, "a", "", "starts a new one"},
		{1, "c", "ac", ""},
		{1, "d", "", "starts a new one"},
		{0, "a", "ad", ""},
	} {
		receipt, err := chunks.Put(fmt.Appendf(nil, `{"payloadId":"p","totalChunks":2,"index":%d,"chunk":%q}`, step.index, step.chunk))
		whole, _ := chunks.text("p")
		said := fmt.Sprint(receipt)
		wantComplete := step.whole != ""
		if err != nil || receipt.Complete != wantComplete || string(whole) != step.whole || !strings.Contains(said, step.message) {
			t.Fatalf("%+v gives %q and %s, %v", step, whole, said, err)
		}
	}
}
