package proof

import (
	"bytes"
	"compress/gzip"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// The ways in which a credential's status can fail.
var (
	ErrRevoked     = errors.New("it has been revoked")
	ErrList        = errors.New("its status list cannot be used")
	ErrListIssuer  = fmt.Errorf("%w: another than the trusted issuer keeps it", ErrList)
	ErrListPurpose = fmt.Errorf("%w: it is not a list of revocations", ErrList)
)

const (
	revocation = "revocation"
	// A list is at least this long, so that it does not tell how many credentials there are.
	minListBytes = 16 << 10
	maxListBytes = 1 << 20
)

type statusEntry struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	Purpose string `json:"statusPurpose"`
	Index   string `json:"statusListIndex"`
	URL     string `json:"statusListCredential"`
}

func newStatusEntry(url string, index int) *statusEntry {
	return &statusEntry{fmt.Sprintf("%s#%d", url, index), "StatusList2021Entry", revocation, strconv.Itoa(index), url}
}

// statusList is a StatusList2021Credential, which is what KYA-OS 1.x issues.
type statusList struct {
	ID     string   `json:"id"`
	Type   []string `json:"type"`
	Issuer issuer   `json:"issuer"`
	validity
	Subject struct {
		ID      string             `json:"id"`
		Type    string             `json:"type"`
		Purpose stdjson.RawMessage `json:"statusPurpose"`
		Bits    string             `json:"encodedList"`
	} `json:"credentialSubject"`
}

// StatusList issues a list of size entries, in which the given ones are revoked.
func (id *Identity) StatusList(url string, size int, revoked []int, at time.Time) (stdjson.RawMessage, error) {
	bits := make([]byte, max(minListBytes, size/8+1))
	for _, i := range revoked {
		bits[i/8] |= 0x80 >> (i % 8)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(bits); errors.Join(err, w.Close()) != nil {
		return nil, ErrList
	}
	list := statusList{ID: url, Type: []string{"VerifiableCredential", "StatusList2021Credential"}, Issuer: issuer(id.did), validity: validity{Issued: &at}}
	list.Subject.ID, list.Subject.Type, list.Subject.Purpose = url+"#list", "StatusList2021", []byte(strconv.Quote(revocation))
	list.Subject.Bits = "u" + segment.EncodeToString(packed.Bytes())
	return id.issue(struct {
		Context []string `json:"@context"`
		statusList
	}{[]string{credentialsContext, "https://w3id.org/vc/status-list/2021/v1"}, list}, at)
}

func (t Trust) verifyStatus(entry statusEntry) error {
	if entry.Type != "StatusList2021Entry" || entry.Purpose != revocation {
		return ErrListPurpose
	}
	bits, err := t.readList(entry.URL)
	if err != nil {
		return err
	}
	switch i, err := strconv.ParseUint(entry.Index, 10, 64); {
	case err != nil || i/8 >= uint64(len(bits)):
		return fmt.Errorf("%w: it has no entry at statusListIndex", ErrList)
	case bits[i/8]&(0x80>>(i%8)) != 0:
		return ErrRevoked
	default:
		return nil
	}
}

func (t Trust) readList(url string) ([]byte, error) {
	text, err := t.List(url)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrList, err)
	}
	var list statusList
	e, err := unwrap(text)
	if err != nil || json.Unmarshal(e.body, &list) != nil {
		return nil, fmt.Errorf("%w: %w", ErrList, ErrCredential)
	}
	switch err := e.signedBy(list.Issuer); {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrList, err)
	case string(list.Issuer) != t.Root:
		return nil, ErrListIssuer
	case string(list.Subject.Purpose) != strconv.Quote(revocation) || !slices.Contains(list.Type, "StatusList2021Credential"):
		return nil, ErrListPurpose
	case list.ID != url || !list.includes(t.Now):
		return nil, fmt.Errorf("%w: it is another list, or out of date", ErrList)
	}
	packed, err := segment.DecodeString(strings.TrimPrefix(list.Subject.Bits, "u"))
	if err != nil {
		return nil, fmt.Errorf("%w: encodedList is not base64url", ErrList)
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%w: encodedList is not gzip", ErrList)
	}
	return io.ReadAll(io.LimitReader(r, maxListBytes))
}
