package catalog

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// Fingerprint is the same for two catalogues only if they have the same
// descriptors, under the same IDs and in the same order, and the same signatures.
func (c *Catalog) Fingerprint() string {
	local, synced := c.collections()
	return local.fingerprint + synced.fingerprint
}

func fingerprintOf(contents collection) string {
	hash := sha256.New()
	for _, d := range contents.descriptors() {
		fmt.Fprintf(hash, "%q %s\n", d.ID, d.Hash)
	}
	for _, signed := range slices.SortedFunc(maps.Keys(contents.signatures), common.Hash.Cmp) {
		for _, signature := range contents.signatures[signed] {
			fmt.Fprintln(hash, signed, signature.Signer, signature.UID)
		}
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}
