package decode

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/verdict"
)

// How long one request waits for attestations in all: where its verdict hangs on
// them, and where our own knowledge or the operator's trust covers it.
const attestationTime, hurriedTime = 5 * time.Second, 750 * time.Millisecond

// fit is a format that fits a call, from a file that is not ours.
type fit struct {
	*metadata.Format
	borrowed bool // see attest.Question
}

func (r *reader) libraries() []*metadata.Library {
	local, registry := r.catalog.Libraries()
	return slices.DeleteFunc([]*metadata.Library{local, registry}, func(l *metadata.Library) bool { return l.Len() == 0 })
}

// borrows reports whether the target's claim to run another contract's code rests on its own word.
func (c *call) borrows() bool { return !c.policy.Lists(c.network.ID, c.to) }

// bound lists the files that name the contract, and then those that name its implementation.
func (c *call) bound(target verdict.Account) []fit {
	fits := c.naming(c.to, false)
	if target.Proxy != nil {
		fits = append(fits, c.naming(target.Proxy.Implementation, c.borrows())...)
	}
	return fits
}

func (c *call) naming(address common.Address, borrowed bool) (fits []fit) {
	for _, library := range c.libraries() {
		for _, d := range library.Contract(c.network.ID, address) {
			if format := d.Function([4]byte(c.data)); format != nil {
				fits = append(fits, fit{format, borrowed})
			}
		}
	}
	return fits
}

// fitting also looks through a diamond and for a factory, which takes round trips.
func (c *call) fitting(target verdict.Account) []fit {
	fits := c.bound(target)
	if len(fits) == 0 && target.Proxy == nil && len(c.libraries()) > 0 {
		if facet := c.facet(); facet != (common.Address{}) {
			fits = c.naming(facet, c.borrows())
		}
	}
	for _, library := range c.libraries() {
		if len(fits) == 0 {
			fits = c.fromFactory(library)
		}
	}
	return fits
}

// facet asks a diamond which contract runs this function.
func (c *call) facet() common.Address {
	facet := c.answer(chain.FacetQuery(c.to, [4]byte(c.data))).Address()
	if facet != (common.Address{}) {
		c.target.Proxy = &verdict.Proxy{Pattern: "eip-2535", Implementation: facet}
		c.job.Accounts[c.to] = c.target
		c.job.Depend(c.to, [4]byte(c.data)).Code = verdict.Code{Implementation: facet}
	}
	return facet
}

// fromFactory looks for the log of the contract's deployment. A search that the
// node refuses leaves the call undescribed, which errs on the safe side.
func (c *call) fromFactory(library *metadata.Library) []fit {
	const mostSearches = 4
	candidates := library.Factories(c.network.ID, [4]byte(c.data))
	for _, factory := range candidates[:min(len(candidates), mostSearches)] {
		if c.state == nil {
			break
		}
		logs, _ := c.state.Logs(c.ctx, factory.Addresses, factory.Topic())
		for _, log := range logs {
			if factory.Deployed(&log, c.to) {
				return []fit{{factory.Format, factory.NamesOthers() && c.borrows()}}
			}
		}
	}
	return nil
}

// fittingMessage lists the files that describe a message.
func (c *call) fittingMessage(data *abi.TypedData) (fits []fit) {
	for _, library := range c.libraries() {
		for _, format := range library.Messages(c.network.ID, data, c.To) {
			fits = append(fits, fit{Format: format})
		}
	}
	for _, library := range c.libraries() {
		if c.target.Proxy == nil {
			break
		}
		for _, format := range library.Messages(c.network.ID, data, &c.target.Proxy.Implementation) {
			if !slices.Contains(fits, fit{Format: format}) {
				fits = append(fits, fit{format, c.borrows()})
			}
		}
	}
	return fits
}

// best picks the first attested file, or else the first.
func (c *call) best(fits []fit, covered bool) (first knowledge) {
	const mostFiles = 8
	for _, f := range fits[:min(len(fits), mostFiles)] {
		k := knowledge{format: f.Format, file: c.vet(f, covered || c.policy.Trusted.Has(c.network.ID, c.to))}
		// What lies under a key that starts with _ is then not attested, and must not be shown.
		if k.file.Trust == verdict.TrustAttested && k.file.Attestation.Recipe == verdict.PublicJSON {
			if k.format = f.Descriptor.Public.Like(f.Format); k.format == nil {
				continue
			}
		}
		if k.trust = k.file.Trust; k.trust == verdict.TrustAttested {
			return k
		}
		if first.format == nil {
			first = k
		}
	}
	return first
}

// vet finds a file's standing, once for each contract of a request.
func (c *call) vet(f fit, hurried bool) verdict.Descriptor {
	d := f.Descriptor
	if c.attester == nil || c.state == nil {
		return verdict.Descriptor{ID: d.ID, Hash: d.Hash, Contract: c.to, Borrowed: f.borrowed}.With(verdict.Attestation{})
	}
	dependency := c.job.Depend(c.to, [4]byte{})
	if i := slices.IndexFunc(dependency.Files, func(file verdict.Descriptor) bool { return file.ID == d.ID }); i >= 0 {
		return dependency.Files[i]
	}
	patience, began := attestationTime, time.Now()
	if hurried {
		patience = hurriedTime
	}
	ctx, cancel := context.WithTimeout(c.ctx, patience-c.waited)
	defer cancel()
	file := c.attester.Check(ctx, attest.Question{Descriptor: d, State: c.state, Contract: c.target, Borrowed: f.borrowed, Hurried: hurried})
	c.waited, dependency.Files = c.waited+time.Since(began), append(dependency.Files, file)
	return file
}
