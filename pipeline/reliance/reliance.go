// Package reliance holds what a request relies on against what was seen before:
// the code behind each contract, and the files that an attestation leaves out.
//
// An attestation speaks for neither, so the first that is seen is remembered, and
// only the operator can accept another. What it learns gathers in a Memory, and is written only by Apply.
package reliance

import (
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
)

// Memory is what the store remembers, together with what has been learnt since.
type Memory struct {
	view  store.View
	sites map[store.Site]store.Reliance
	// pinned has, by the hash that is attested, the hash of the file together with all that it includes.
	pinned map[common.Hash]string
}

// Open starts with what the store remembers.
func Open(view store.View) *Memory {
	return &Memory{view: view, sites: map[store.Site]store.Reliance{}, pinned: map[common.Hash]string{}}
}

// Apply writes what has been learnt.
func (m *Memory) Apply(tx store.Tx) (err error) {
	for _, known := range m.sites {
		err = errors.Join(err, tx.PutReliance(known))
	}
	for attested, descriptorHash := range m.pinned {
		err = errors.Join(err, tx.PinIncludes(attested, descriptorHash))
	}
	return err
}

func (m *Memory) reliance(site store.Site) (store.Reliance, error) {
	if known, learnt := m.sites[site]; learnt {
		return known, nil
	}
	return m.view.Reliance(site)
}

func siteOf(chainID uint64, dependency job.Dependency) store.Site {
	return store.Site{ChainID: chainID, Contract: dependency.Contract, Selector: dependency.Selector}
}
