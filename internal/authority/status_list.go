package authority

import (
	"errors"
	"slices"
	"time"

	json "github.com/go-json-experiment/json/v1"
)

// StatusList returns the signed list of revocations. Anyone may ask for it,
// so it is signed anew only after a change, or a minute.
func (a *Authority) StatusList() (json.RawMessage, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.signedList != nil && a.now().Sub(a.listSignedAt).Abs() < time.Minute {
		return a.signedList, nil
	}
	b, err := a.List()
	if err != nil {
		return nil, err
	}
	a.signedList, err = a.signStatusList(b, a.URL(StatusListPath))
	a.listSignedAt = a.now()
	return a.signedList, err
}

// ownStatusList returns the status list for a URL that one of the guard's own credentials names.
// That need not be today's URL, since the daemon's address may have changed.
func (a *Authority) ownStatusList(b Book, url string) ([]byte, error) {
	if !slices.ContainsFunc(b.Grants, func(g Grant) bool { return g.ListURL == url }) {
		return nil, errors.New("it is not this guard's, and no other is fetched")
	}
	return a.signStatusList(b, url)
}

func (a *Authority) signStatusList(b Book, url string) (json.RawMessage, error) {
	var revoked []int
	for index := 1; index <= b.EndedUpTo; index++ {
		revoked = append(revoked, index)
	}
	for _, g := range b.Grants {
		if g.Revoked && g.Credential != nil {
			revoked = append(revoked, g.Index)
		}
	}
	return a.Identity.StatusList(url, b.Issued+1, revoked, a.now())
}
