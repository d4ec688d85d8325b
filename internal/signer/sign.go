package signer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/accounts"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/clearwatch/clearwatch/client"
	"github.com/clearwatch/clearwatch/verdict"
)

// maxClockSkew is how far the daemon's clock may be behind the signer's.
const maxClockSkew = 30 * time.Second

var (
	errNotAnswer = errors.New("the verdict is not the daemon's answer to this request")
	errTooOld    = errors.New("the verdict was made before this request; if the daemon is on another machine, compare the two clocks")
	errUsed      = errors.New("the verdict has been used for a signature already")
	errWithdrawn = errors.New("the verdict no longer authorises")
	errWrongHash = errors.New("the key signed something else than was judged, so its signature was thrown away; " +
		"an upstream signer may be set to another chain, or may drop accessList and authorizationList")
)

// sign asks the daemon about a request, and signs it if the answer authorises that. It is the only function that uses the key.
// The signature is r, s and a parity of 0 or 1. If the daemon says no, the error is a *client.StopError.
func (c *caller) sign(ctx context.Context, request client.Request) ([]byte, error) {
	request.ChainID = c.chainID
	request.From = c.Key.Address()
	request.WillRetry = true
	hash, err := request.Hash()
	if err != nil {
		return nil, invalid("%v", err)
	}

	// Check verifies the proof against the pinned DID. For a verdict that authorises, it also
	// verifies the expiry, the chain, the key's address, and that the verdict names this hash.
	asked := time.Now()
	v, err := c.daemon.Check(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("ask the daemon: %w", err)
	}
	if !v.Authorises {
		return nil, &client.StopError{Verdict: v}
	}
	// The operator's approval, or an answer to someone who did not promise to ask again, may be in other hands as well.
	if v.Source != verdict.Intent || !v.WillRetry {
		return nil, errNotAnswer
	}
	// A restart forgets which verdicts were used, so none from before it counts.
	if v.CreatedAt.Before(c.started.Truncate(time.Millisecond)) || v.CreatedAt.Before(asked.Add(-maxClockSkew)) {
		return nil, errTooOld
	}
	if !c.used.add(v) {
		return nil, errUsed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	// An account's owner signs a user operation's hash as a message.
	if request.UserOperation != nil {
		request = client.Request{ChainID: request.ChainID, From: request.From, Message: hash.Bytes()}
		hash = common.Hash(accounts.TextHash(request.Message))
	}
	signature, err := c.Key.sign(ctx, request, hash)
	if err != nil {
		return nil, err
	}
	if !isSignedBy(request.From, hash, signature) {
		return nil, errWrongHash
	}

	// An upstream signer can take long enough for the verdict to expire, or for the operator to revoke it or to pause.
	status, err := c.daemon.Status(ctx, v.ID)
	if err != nil {
		return nil, fmt.Errorf("ask the daemon: %w", err)
	}
	if !status.Authorises || !time.Now().Before(v.ExpiresAt) {
		return nil, fmt.Errorf("%w: %s has expired, or was used, revoked or ended by a pause", errWithdrawn, v.ID)
	}
	c.Log.Info("signed", "verdict", v.ID, "chain", c.chainID, "kind", v.Subject.Kind, "hash", hash)
	return signature, nil
}

// isSignedBy accepts only the low form of s, as chains and most contracts do.
func isSignedBy(address common.Address, hash common.Hash, signature []byte) bool {
	if len(signature) != crypto.SignatureLength {
		return false
	}
	r := new(big.Int).SetBytes(signature[:32])
	s := new(big.Int).SetBytes(signature[32:64])
	if !crypto.ValidateSignatureValues(signature[crypto.RecoveryIDOffset], r, s, true) {
		return false
	}
	public, err := crypto.SigToPub(hash[:], signature)
	return err == nil && crypto.PubkeyToAddress(*public) == address
}

// usedVerdicts remembers each verdict that has been used, until it expires.
type usedVerdicts struct {
	mu       sync.Mutex
	expiries map[string]time.Time
	swept    time.Time
}

// add reports whether the verdict was live and unused.
func (u *usedVerdicts) add(v *verdict.Verdict) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	if now.Sub(u.swept) > verdict.Lifetime {
		maps.DeleteFunc(u.expiries, func(_ string, expiry time.Time) bool { return expiry.Before(now) })
		u.swept = now
	}
	if _, isUsed := u.expiries[v.ID]; isUsed || v.ExpiresAt.Before(now) {
		return false
	}
	if u.expiries == nil {
		u.expiries = map[string]time.Time{}
	}
	u.expiries[v.ID] = v.ExpiresAt
	return true
}
