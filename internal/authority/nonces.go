package authority

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"

	"github.com/clearwatch/clearwatch/proof"
	"github.com/clearwatch/clearwatch/store"
)

const (
	// maxNonces bounds the nonces of strangers. Holders of a grant may have as many again.
	maxNonces = 256
	// nonceMarginSeconds keeps a nonce a little longer, for a message that was checked just before it went stale.
	nonceMarginSeconds = 30
)

type nonce struct {
	Until  int64 `json:"until"`
	Holder bool  `json:"holder,omitzero"`
}

const nonces store.Value[map[string]nonce] = "nonces"

var (
	errReplay        = errors.New("the nonce has been used before; send a new one each time")
	errTooManyNonces = fmt.Errorf("over the limit of %d nonces that are still fresh; try again in two minutes", maxNonces)
)

// useNonce uses a nonce up. None is forgotten while its message could still pass, so
// a full cache refuses. Holders of a grant have their own share, which strangers cannot fill.
func (a *Authority) useNonce(sender, value string, sentAt int64, isHolder bool) error {
	key := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", sender, value)))
	return nonces.Change(a.Store, func(seen *map[string]nonce) error {
		if *seen == nil {
			*seen = map[string]nonce{}
		}
		now := a.now().Unix()
		maps.DeleteFunc(*seen, func(_ string, n nonce) bool { return n.Until < now })
		if _, isUsed := (*seen)[key]; isUsed {
			return errReplay
		}
		taken := 0
		for _, n := range *seen {
			if n.Holder == isHolder {
				taken++
			}
		}
		if taken >= maxNonces {
			return errTooManyNonces
		}
		(*seen)[key] = nonce{Until: sentAt + int64(proof.Skew.Seconds()) + nonceMarginSeconds, Holder: isHolder}
		return nil
	})
}
