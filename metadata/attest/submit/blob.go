package submit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto/kzg4844"
	"github.com/ethereum/go-ethereum/params"
)

const (
	// perElement is the bytes of text in a field element. Its first byte stays zero, which keeps it within the field.
	perElement = 31
	// MaxSize is the most bytes that a blob holds.
	MaxSize = params.BlobTxFieldElementsPerBlob * perElement

	// paddedLength is counted in UTF-16 units.
	paddedLength  = 24 << 10
	paddingMarker = "\n\n/* ERC7730_BLOB_PADDING_START */\n"
)

// encodeBlob lays a descriptor out as KaiSign's readers expect it.
func encodeBlob(text []byte) (*kzg4844.Blob, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the descriptor is not in UTF-8, which a blob needs: save it as UTF-8")
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("the descriptor has %d bytes, and a blob holds %d: remove its white space, or shorten it",
			len(text), MaxSize)
	}
	if zeros := paddedLength - len(utf16.Encode(bytes.Runes(text))) - len(paddingMarker); zeros > 0 {
		text = slices.Concat(text, []byte(paddingMarker), bytes.Repeat([]byte("0"), zeros))
	}
	blob := new(kzg4844.Blob)
	for i, b := range text {
		element := i / perElement
		blob[element*32+1+i%perElement] = b
	}
	return blob, nil
}

// commitTo returns a descriptor's blob and its commitment, without proofs.
func commitTo(text []byte) (*types.BlobTxSidecar, error) {
	blob, err := encodeBlob(text)
	if err != nil {
		return nil, err
	}
	commitment, err := kzg4844.BlobToCommitment(blob)
	return types.NewBlobTxSidecar(types.BlobSidecarVersion1, []kzg4844.Blob{*blob}, []kzg4844.Commitment{commitment}, nil), err
}
