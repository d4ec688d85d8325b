package submit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/crypto/kzg4844"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	perElement = 31 // the first byte of each stays zero, to keep it in the field
	// MaxSize is the most bytes that a blob holds.
	MaxSize = params.BlobTxFieldElementsPerBlob * perElement

	paddedLength  = 24 << 10 // in UTF-16 units
	paddingMarker = "\n\n/* ERC7730_BLOB_PADDING_START */\n"
)

// encodeBlob lays a descriptor out as KaiSign's readers expect it.
func encodeBlob(text []byte) (*kzg4844.Blob, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("the descriptor is not in UTF-8, which a blob needs: save it as UTF-8")
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("the descriptor has %d bytes, and a blob holds %d: remove its white space, or shorten it", len(text), MaxSize)
	}
	if zeros := paddedLength - len(utf16.Encode(bytes.Runes(text))) - len(paddingMarker); zeros > 0 {
		text = slices.Concat(text, []byte(paddingMarker), bytes.Repeat([]byte("0"), zeros))
	}
	blob := new(kzg4844.Blob)
	for i, b := range text {
		blob[i/perElement*32+1+i%perElement] = b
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

// blobOffer is the blob's transaction as it was last offered for signing.
type blobOffer struct {
	ChainID    uint64       `json:"chainId"`
	Nonce      uint64       `json:"nonce"`
	Tip        *uint256.Int `json:"tip"`
	MaxFee     *uint256.Int `json:"maxFee"`
	MaxBlobFee *uint256.Int `json:"maxBlobFee"`
}

func (r *record) blobTx() (*types.Transaction, types.Signer) {
	o := r.BlobOffer
	return types.NewTx(&types.BlobTx{
		ChainID: uint256.NewInt(o.ChainID), Nonce: o.Nonce, Gas: params.TxGas,
		GasTipCap: o.Tip, GasFeeCap: o.MaxFee, BlobFeeCap: o.MaxBlobFee, BlobHashes: []common.Hash{r.BlobHash},
	}), types.LatestSignerForChainID(new(big.Int).SetUint64(o.ChainID))
}

// findBlob reports whether a transaction that carries the blob is known, and whether it is mined.
func findBlob(ctx context.Context, client *chain.Client, tx, blobHash common.Hash) (known, mined bool, _ error) {
	reply := client.Forward(ctx, chain.Question{Method: "eth_getTransactionByHash", Params: []json.RawMessage{fmt.Appendf(nil, "%q", tx.Hex())}})[0]
	if reply.Failed != nil {
		reply.Err = reply.Failed
	}
	var found struct {
		BlockHash           *common.Hash
		BlobVersionedHashes []common.Hash
	}
	if err := cmp.Or(reply.Err, json.Unmarshal(reply.Result, &found)); err != nil {
		return false, false, fmt.Errorf("read transaction %s: %w", tx, err)
	}
	known = slices.Contains(found.BlobVersionedHashes, blobHash)
	return known, known && found.BlockHash != nil, nil
}

// postBlob reports whether the blob is mined, and otherwise plans for that.
func (r *run) postBlob(ctx context.Context) (posted bool, _ error) {
	if sent := r.record.BlobTx; sent != (common.Hash{}) {
		known, mined, err := findBlob(ctx, r.state.Client, sent, r.record.BlobHash)
		if known && !mined {
			r.say(Wait, "The blob's transaction %s is not mined yet.", sent)
		}
		if known || err != nil {
			return mined, err
		}
	}
	var (
		nonce   hexutil.Uint64
		blobFee hexutil.Big
	)
	tip, err := r.state.SuggestedTip(ctx)
	if err == nil {
		err = r.state.Batch(ctx,
			&chain.Call{Method: "eth_getTransactionCount", Params: []any{r.From, "pending"}, Result: &nonce},
			&chain.Call{Method: "eth_blobBaseFee", Result: &blobFee})
	}
	if err != nil {
		return false, err
	}
	if r.state.Head.BaseFee == nil {
		return false, fmt.Errorf("%s takes no blobs", r.state.Network.Name)
	}
	// The caps leave room for the minutes until it is signed. Only the going price is paid.
	room := func(fee *big.Int) *uint256.Int {
		capped, _ := uint256.FromBig(new(big.Int).Add(new(big.Int).Lsh(fee, 2), tip))
		return capped
	}
	r.record.BlobOffer = &blobOffer{r.state.Network.ID, uint64(nonce), room(common.Big0), room(r.state.Head.BaseFee.ToInt()), room(blobFee.ToInt())}
	blob, err := encodeBlob(r.Text)
	if err != nil {
		return false, err
	}
	tx, signer := r.record.blobTx()
	r.say(PostBlob, "Post the descriptor in a blob, where voters can read it.")
	r.plan.Steps = []Step{{
		What: fmt.Sprintf("Post the blob, for a fee of at most %s %s", verdict.NewAmount(tx.Cost()).Scaled(18), r.state.Network.Coin), SigningHash: signer.Hash(tx),
		Transaction: Transaction{ChainID: hexutil.Uint64(r.state.Network.ID), From: r.From, BlobHashes: tx.BlobHashes(), Blobs: []hexutil.Bytes{blob[:]}},
	}}
	return false, r.record.save()
}

// SignedBlob joins the blob's transaction with the signature of its signing
// hash, ready for eth_sendRawTransaction. It exists because cast send --blob
// puts a length before the data, which gives another blob than KaiSign's.
func (s Submission) SignedBlob(signature []byte) (hexutil.Bytes, error) {
	r, err := s.readRecord()
	if err != nil || r.BlobOffer == nil {
		return nil, errors.Join(errors.New("no blob awaits a signature: run this without --blob-signature first"), err)
	}
	if len(signature) != crypto.SignatureLength {
		return nil, fmt.Errorf("the signature has %d bytes, and not %d", len(signature), crypto.SignatureLength)
	}
	signature = bytes.Clone(signature)
	signature[crypto.RecoveryIDOffset] %= 27
	tx, signer := r.blobTx()
	if tx, err = tx.WithSignature(signer, signature); err != nil {
		return nil, err
	}
	if sender, err := types.Sender(signer, tx); err != nil || sender != s.From {
		return nil, fmt.Errorf("that is not the signature of %s on the hash that was last printed: check the wallet, and use the newest line", s.From)
	}
	sidecar, err := commitTo(s.Text)
	if err == nil {
		sidecar.Proofs, err = kzg4844.ComputeCellProofs(&sidecar.Blobs[0])
	}
	if err != nil {
		return nil, err
	}
	r.BlobTx = tx.Hash()
	if err := r.save(); err != nil {
		return nil, err
	}
	return tx.WithBlobTxSidecar(sidecar).MarshalBinary()
}

// NoteBlob takes note of a transaction in which the blob was posted some other way.
func (s Submission) NoteBlob(ctx context.Context, state *chain.State, tx common.Hash) error {
	r, err := s.openRecord(uint64(state.Head.Number))
	if err != nil {
		return err
	}
	known, _, err := findBlob(ctx, state.Client, tx, r.BlobHash)
	if err != nil {
		return err
	}
	if !known {
		return fmt.Errorf("%s has no transaction %s that carries the blob %s", state.Network.Name, tx, r.BlobHash)
	}
	r.BlobTx = tx
	return r.save()
}
