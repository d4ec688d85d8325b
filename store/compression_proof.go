package store

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
)

// The claims in a proof's JWS repeat the hashes and the nonce of its meta, but in base64, where no compressor can see that.
// To decode them first makes a compressed verdict over a quarter smaller.
//
// The exposed form of a record is the place of its claims, their decoded length, and the record with the claims decoded.
// Both numbers are zero for a record that has no claims which would come back exactly.

var (
	jwsStart     = []byte(`"jws":"`)
	strictBase64 = base64.RawURLEncoding.Strict()
)

const exposedHeaderSize = 8

func exposeClaims(record []byte) []byte {
	start, end := findClaims(record)
	claims, err := strictBase64.AppendDecode(nil, record[start:end])
	// Even the strict decoder skips line breaks, which the length shows.
	if err != nil || strictBase64.EncodedLen(len(claims)) != end-start {
		return slices.Concat(make([]byte, exposedHeaderSize), record)
	}
	header := binary.BigEndian.AppendUint32(nil, uint32(start))
	header = binary.BigEndian.AppendUint32(header, uint32(len(claims)))
	return slices.Concat(header, record[:start], claims, record[end:])
}

// findClaims returns the bounds of what lies between the two dots of the last JWS in a record, or zeros.
func findClaims(record []byte) (start, end int) {
	jws := bytes.LastIndex(record, jwsStart)
	if jws < 0 {
		return 0, 0
	}
	parts := bytes.SplitN(record[jws:], []byte("."), 3)
	if len(parts) < 3 {
		return 0, 0
	}
	start = jws + len(parts[0]) + 1
	return start, start + len(parts[1])
}

var errClaims = errors.New("its proof is out of place")

func restoreClaims(exposed []byte) ([]byte, error) {
	if len(exposed) < exposedHeaderSize {
		return nil, errClaims
	}
	start := int(binary.BigEndian.Uint32(exposed))
	end := start + int(binary.BigEndian.Uint32(exposed[4:]))
	body := exposed[exposedHeaderSize:]
	if end > len(body) {
		return nil, errClaims
	}
	record := make([]byte, 0, len(body)+strictBase64.EncodedLen(end-start))
	record = append(record, body[:start]...)
	record = strictBase64.AppendEncode(record, body[start:end])
	return append(record, body[end:]...), nil
}
