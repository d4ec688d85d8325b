package reverify

import (
	"errors"
	"fmt"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Accept takes a contract's changes, as they were last reported, to be meant. It returns them in words.
func (v *Verifier) Accept(contract request.Contract) (accepted []string, _ error) {
	list, err := v.Store.Reliances(contract.ChainID)
	if err != nil {
		return nil, err
	}
	err = v.Store.Update(func(tx store.Tx) error {
		var err error
		for _, known := range list {
			if known.Contract == contract.Address {
				changes, siteErr := acceptSite(tx, known.Site)
				accepted = append(accepted, changes...)
				err = errors.Join(err, siteErr)
			}
		}
		return err
	})
	if err == nil && accepted == nil {
		cause := fmt.Errorf("no change of %s is waiting; clearwatch metadata reverify looks for new ones", contract.Address)
		return nil, &request.Error{Cause: cause}
	}
	v.changes.Add(1)
	return accepted, err
}

// acceptSite accepts a site's code, and pins the files that its descriptors include now. It returns the changes in words.
func acceptSite(tx store.Tx, site store.Site) ([]string, error) {
	var accepted []string
	known, err := tx.Reliance(site)
	if known.Accepted != known.Code {
		accepted = append(accepted, known.Code.Since(known.Accepted))
		known.Accepted = known.Code
	}
	for _, file := range known.Files {
		if hasUnsignedIncludes(file) && tx.PinnedIncludes(file.Attestation.Hash) != file.Hash {
			accepted = append(accepted, "a file that "+verdict.Quote(file.ID)+" includes has changed")
			err = errors.Join(err, tx.PinIncludes(file.Attestation.Hash, file.Hash))
		}
	}
	return accepted, errors.Join(err, tx.PutReliance(known))
}
