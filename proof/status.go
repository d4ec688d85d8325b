package proof

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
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
	return &statusEntry{
		ID:      fmt.Sprintf("%s#%d", url, index),
		Type:    "StatusList2021Entry",
		Purpose: revocation,
		Index:   strconv.Itoa(index),
		URL:     url,
	}
}

// statusList is a StatusList2021Credential, which is what KYA-OS 1.x issues.
type statusList struct {
	ID     string   `json:"id"`
	Type   []string `json:"type"`
	Issuer issuer   `json:"issuer"`
	validity
	Subject struct {
		ID      string            `json:"id"`
		Type    string            `json:"type"`
		Purpose jsonv1.RawMessage `json:"statusPurpose"`
		Bits    string            `json:"encodedList"`
	} `json:"credentialSubject"`
}

// StatusList issues a list of size entries, in which the given ones are revoked.
func (id *Identity) StatusList(url string, size int, revoked []int, at time.Time) (jsonv1.RawMessage, error) {
	bits := make([]byte, max(minListBytes, size/8+1))
	for _, i := range revoked {
		bits[i/8] |= 0x80 >> (i % 8)
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, writeErr := writer.Write(bits)
	closeErr := writer.Close()
	if writeErr != nil || closeErr != nil {
		return nil, ErrList
	}
	list := statusList{
		ID:       url,
		Type:     []string{"VerifiableCredential", "StatusList2021Credential"},
		Issuer:   issuer(id.did),
		validity: validity{Issued: &at},
	}
	list.Subject.ID = url + "#list"
	list.Subject.Type = "StatusList2021"
	list.Subject.Purpose = []byte(strconv.Quote(revocation))
	list.Subject.Bits = "u" + base64URL.EncodeToString(packed.Bytes())
	credential := struct {
		Context []string `json:"@context"`
		statusList
	}{
		Context:    []string{credentialsContext, "https://w3id.org/vc/status-list/2021/v1"},
		statusList: list,
	}
	return id.issue(credential, at)
}

func (t Trust) verifyStatus(entry statusEntry) error {
	if entry.Type != "StatusList2021Entry" || entry.Purpose != revocation {
		return ErrListPurpose
	}
	bits, err := t.readList(entry.URL)
	if err != nil {
		return err
	}
	index, err := strconv.ParseUint(entry.Index, 10, 64)
	switch {
	case err != nil || index/8 >= uint64(len(bits)):
		return fmt.Errorf("%w: it has no entry at statusListIndex", ErrList)
	case bits[index/8]&(0x80>>(index%8)) != 0:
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
	credential, err := unwrap(text)
	if err != nil || json.Unmarshal(credential.body, &list) != nil {
		return nil, fmt.Errorf("%w: %w", ErrList, ErrCredential)
	}
	if err := credential.signedBy(list.Issuer); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrList, err)
	}
	switch {
	case string(list.Issuer) != t.Root:
		return nil, ErrListIssuer
	case string(list.Subject.Purpose) != strconv.Quote(revocation) || !slices.Contains(list.Type, "StatusList2021Credential"):
		return nil, ErrListPurpose
	case list.ID != url || !list.includes(t.Now):
		return nil, fmt.Errorf("%w: it is another list, or out of date", ErrList)
	}
	return list.bits()
}

// bits unpacks the list, which has one bit for each credential.
func (s statusList) bits() ([]byte, error) {
	packed, err := base64URL.DecodeString(strings.TrimPrefix(s.Subject.Bits, "u"))
	if err != nil {
		return nil, fmt.Errorf("%w: encodedList is not base64url", ErrList)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("%w: encodedList is not gzip", ErrList)
	}
	return io.ReadAll(io.LimitReader(reader, maxListBytes))
}
