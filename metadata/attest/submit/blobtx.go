package submit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/crypto/kzg4844"
	"github.com/ethereum/go-ethereum/params"
	json "github.com/go-json-experiment/json/v1"
	"github.com/holiman/uint256"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/verdict"
)

// blobOffer is the blob's transaction as it was last offered for signing.
type blobOffer struct {
	ChainID    uint64       `json:"chainId"`
	Nonce      uint64       `json:"nonce"`
	Tip        *uint256.Int `json:"tip"`
	MaxFee     *uint256.Int `json:"maxFee"`
	MaxBlobFee *uint256.Int `json:"maxBlobFee"`
}

func (r *record) blobTx() (*types.Transaction, types.Signer) {
	offer := r.BlobOffer
	tx := types.NewTx(&types.BlobTx{
		ChainID:    uint256.NewInt(offer.ChainID),
		Nonce:      offer.Nonce,
		Gas:        params.TxGas,
		GasTipCap:  offer.Tip,
		GasFeeCap:  offer.MaxFee,
		BlobFeeCap: offer.MaxBlobFee,
		BlobHashes: []common.Hash{r.BlobHash},
	})
	return tx, types.LatestSignerForChainID(new(big.Int).SetUint64(offer.ChainID))
}

// findBlob reports whether a transaction that carries the blob is known, and whether it is mined.
func findBlob(ctx context.Context, client *chain.Client, tx, blobHash common.Hash) (known, mined bool, _ error) {
	question := chain.Question{Method: "eth_getTransactionByHash", Params: []json.RawMessage{fmt.Appendf(nil, "%q", tx.Hex())}}
	reply := client.Forward(ctx, question)[0]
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
func (p *planner) postBlob(ctx context.Context) (posted bool, _ error) {
	if sent := p.record.BlobTx; sent != (common.Hash{}) {
		known, mined, err := findBlob(ctx, p.state.Client, sent, p.record.BlobHash)
		if known && !mined {
			p.setStage(Wait, "The blob's transaction %s is not mined yet.", sent)
		}
		if known || err != nil {
			return mined, err
		}
	}
	offer, err := p.newBlobOffer(ctx)
	if err != nil {
		return false, err
	}
	p.record.BlobOffer = offer
	blob, err := encodeBlob(p.Text)
	if err != nil {
		return false, err
	}
	tx, signer := p.record.blobTx()
	p.setStage(PostBlob, "Post the descriptor in a blob, where voters can read it.")
	maxFee := verdict.NewAmount(tx.Cost()).Scaled(18)
	p.plan.Steps = []Step{{
		What:        fmt.Sprintf("Post the blob, for a fee of at most %s %s", maxFee, p.state.Network.Coin),
		SigningHash: signer.Hash(tx),
		Transaction: Transaction{
			ChainID:    hexutil.Uint64(p.state.Network.ID),
			From:       p.From,
			BlobHashes: tx.BlobHashes(),
			Blobs:      []hexutil.Bytes{blob[:]},
		},
	}}
	return false, p.record.save()
}

// newBlobOffer reads the wallet's next nonce and the current fees.
func (p *planner) newBlobOffer(ctx context.Context) (*blobOffer, error) {
	tip, err := p.state.SuggestedTip(ctx)
	if err != nil {
		return nil, err
	}
	var (
		nonce   hexutil.Uint64
		blobFee hexutil.Big
	)
	err = p.state.Batch(ctx,
		&chain.Call{Method: "eth_getTransactionCount", Params: []any{p.From, "pending"}, Result: &nonce},
		&chain.Call{Method: "eth_blobBaseFee", Result: &blobFee})
	if err != nil {
		return nil, err
	}
	if p.state.Head.BaseFee == nil {
		return nil, fmt.Errorf("%s takes no blobs", p.state.Network.Name)
	}
	return &blobOffer{
		ChainID:    p.state.Network.ID,
		Nonce:      uint64(nonce),
		Tip:        feeCap(common.Big0, tip),
		MaxFee:     feeCap(p.state.Head.BaseFee.ToInt(), tip),
		MaxBlobFee: feeCap(blobFee.ToInt(), tip),
	}, nil
}

// feeCap is four times a fee, plus the tip. That leaves room for the minutes
// until the transaction is signed, and only the going price is paid.
func feeCap(fee, tip *big.Int) *uint256.Int {
	quadrupled := new(big.Int).Lsh(fee, 2)
	limit, _ := uint256.FromBig(quadrupled.Add(quadrupled, tip))
	return limit
}

// SignedBlob joins the blob's transaction with the signature of its signing
// hash, ready for eth_sendRawTransaction. It exists because cast send --blob
// puts a length before the data, which gives another blob than KaiSign's.
func (s Submission) SignedBlob(signature []byte) (hexutil.Bytes, error) {
	saved, err := s.readRecord()
	if err != nil || saved.BlobOffer == nil {
		return nil, errors.Join(errors.New("no blob awaits a signature: run this without --blob-signature first"), err)
	}
	if len(signature) != crypto.SignatureLength {
		return nil, fmt.Errorf("the signature has %d bytes, and not %d", len(signature), crypto.SignatureLength)
	}
	signature = bytes.Clone(signature)
	// Wallets write the recovery id as 27 or 28, and a transaction needs 0 or 1.
	signature[crypto.RecoveryIDOffset] %= 27
	tx, signer := saved.blobTx()
	tx, err = tx.WithSignature(signer, signature)
	if err != nil {
		return nil, err
	}
	if sender, err := types.Sender(signer, tx); err != nil || sender != s.From {
		return nil, fmt.Errorf("that is not the signature of %s on the hash that was last printed: "+
			"check the wallet, and use the newest line", s.From)
	}
	sidecar, err := commitTo(s.Text)
	if err != nil {
		return nil, err
	}
	sidecar.Proofs, err = kzg4844.ComputeCellProofs(&sidecar.Blobs[0])
	if err != nil {
		return nil, err
	}
	saved.BlobTx = tx.Hash()
	if err := saved.save(); err != nil {
		return nil, err
	}
	return tx.WithBlobTxSidecar(sidecar).MarshalBinary()
}

// NoteBlob takes note of a transaction in which the blob was posted some other way.
func (s Submission) NoteBlob(ctx context.Context, state *chain.State, tx common.Hash) error {
	saved, err := s.openRecord(uint64(state.Head.Number))
	if err != nil {
		return err
	}
	known, _, err := findBlob(ctx, state.Client, tx, saved.BlobHash)
	if err != nil {
		return err
	}
	if !known {
		return fmt.Errorf("%s has no transaction %s that carries the blob %s", state.Network.Name, tx, saved.BlobHash)
	}
	saved.BlobTx = tx
	return saved.save()
}
