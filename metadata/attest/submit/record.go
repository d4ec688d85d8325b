package submit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/newfile"
)

// record is what the chain cannot tell about a submission. It is on disk before
// any transaction is shown, since a commit whose nonce is lost cannot be revealed.
type record struct {
	Nonce     common.Hash `json:"nonce"`
	FromBlock uint64      `json:"fromBlock"`
	BlobHash  common.Hash `json:"blobHash"`
	BlobOffer *blobOffer  `json:"blobOffer,omitempty"`
	BlobTx    common.Hash `json:"blobTx,omitzero"`

	path string
}

// recordPath differs for anything that would make it another submission.
func (s Submission) recordPath() string {
	parties := fmt.Appendf(nil, "%s %s %s %d %s %s ",
		s.Registry.Address(), s.From, s.Sponsor, s.Target.ChainID, s.Target.Address, s.Target.CodeHash)
	id := crypto.Keccak256(parties, s.Text)
	return filepath.Join(s.Dir, fmt.Sprintf("%x.json", id[:8]))
}

func (s Submission) readRecord() (*record, error) {
	saved := &record{path: s.recordPath()}
	content, err := os.ReadFile(saved.path)
	if err == nil {
		err = json.Unmarshal(content, saved)
	}
	if err != nil {
		return nil, fmt.Errorf("read the submission's record %s: %w", saved.path, err)
	}
	return saved, nil
}

// openRecord reads the record, or begins one at a block.
func (s Submission) openRecord(block uint64) (*record, error) {
	if opened, err := s.readRecord(); !errors.Is(err, fs.ErrNotExist) {
		return opened, err
	}
	sidecar, err := commitTo(s.Text)
	if err != nil {
		return nil, err
	}
	opened := &record{FromBlock: block, BlobHash: sidecar.BlobHashes()[0], path: s.recordPath()}
	// Reading from crypto/rand never fails.
	_, _ = rand.Read(opened.Nonce[:])
	// Of two first runs at once, the second must not replace the first one's nonce.
	err = opened.write(newfile.Write)
	if errors.Is(err, fs.ErrExist) {
		return s.readRecord()
	}
	if err != nil {
		return nil, err
	}
	return opened, nil
}

func (r *record) save() error { return r.write(newfile.Replace) }

func (r *record) write(write func(string, func(*os.File) error) error) error {
	if err := os.MkdirAll(filepath.Dir(r.path), 0o700); err != nil {
		return err
	}
	return write(r.path, func(file *os.File) error { return json.NewEncoder(file).Encode(r) })
}
