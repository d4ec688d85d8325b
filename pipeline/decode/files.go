package decode

import (
	"context"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/internal/abi"
	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/internal/protocols/protocol"
	"github.com/clearwatch/clearwatch/metadata"
	"github.com/clearwatch/clearwatch/metadata/attest"
	"github.com/clearwatch/clearwatch/metadata/catalog"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	// attestationTime is how long one request waits for attestations in all, where its verdict hangs on them.
	attestationTime = 5 * time.Second
	// hurriedTime takes its place where our own knowledge or the operator's trust covers the request.
	hurriedTime = 750 * time.Millisecond
)

// fileFinder finds the descriptor files that fit the calls of one request, and their standing.
type fileFinder struct {
	catalog  *catalog.Catalog
	attester *attest.Checker // nil where no attestation is read
	waited   time.Duration   // for attestations
}

// fit is a format that fits a call, from a file that is not ours.
type fit struct {
	*metadata.Format
	// borrowed is set where nothing but the contract's own word ties the file to it.
	borrowed bool
}

func (f *fileFinder) libraries() []*metadata.Library {
	local, registry := f.catalog.Libraries()
	return slices.DeleteFunc([]*metadata.Library{local, registry}, func(library *metadata.Library) bool { return library.Len() == 0 })
}

// borrows reports whether the target's claim to run another contract's code rests on its own word.
func borrows(c *protocol.Call) bool { return !c.Policy.IsListed(c.Network.ID, c.To) }

// namingTarget lists the files that name the contract, and then those that name its implementation.
func (f *fileFinder) namingTarget(c *protocol.Call, target verdict.Account) []fit {
	fits := f.naming(c, c.To, false)
	if target.Proxy != nil {
		fits = append(fits, f.naming(c, target.Proxy.Implementation, borrows(c))...)
	}
	return fits
}

func (f *fileFinder) naming(c *protocol.Call, address common.Address, borrowed bool) []fit {
	var fits []fit
	for _, library := range f.libraries() {
		for _, descriptor := range library.Contract(c.Network.ID, address) {
			if format := descriptor.Function([4]byte(c.Data)); format != nil {
				fits = append(fits, fit{Format: format, borrowed: borrowed})
			}
		}
	}
	return fits
}

// fittingCall also looks through a diamond and for a factory, which takes round trips.
func (f *fileFinder) fittingCall(c *protocol.Call, target verdict.Account) []fit {
	fits := f.namingTarget(c, target)
	if len(fits) == 0 && target.Proxy == nil && len(f.libraries()) > 0 {
		if facet := findFacet(c); facet != (common.Address{}) {
			fits = f.naming(c, facet, borrows(c))
		}
	}
	for _, library := range f.libraries() {
		if len(fits) == 0 {
			fits = fromFactory(c, library)
		}
	}
	return fits
}

// findFacet asks a diamond which contract runs this function, and notes that in the job.
func findFacet(c *protocol.Call) common.Address {
	facet := c.Answer(chain.FacetQuery(c.To, [4]byte(c.Data))).Address()
	if facet != (common.Address{}) {
		c.Target.Proxy = &verdict.Proxy{Pattern: verdict.Diamond, Implementation: facet}
		c.Job.Accounts[c.To] = c.Target
		c.Job.Depend(c.To, [4]byte(c.Data)).Code = verdict.Code{Implementation: facet}
	}
	return facet
}

// fromFactory looks for the log of the contract's deployment. A search that the
// node refuses leaves the call undescribed, which errs on the safe side.
func fromFactory(c *protocol.Call, library *metadata.Library) []fit {
	if c.State == nil {
		return nil
	}
	const mostSearches = 4
	candidates := library.Factories(c.Network.ID, [4]byte(c.Data))
	for _, factory := range candidates[:min(len(candidates), mostSearches)] {
		logs, _ := c.State.Logs(c.Context, factory.Addresses, factory.Topic())
		for _, log := range logs {
			if factory.Deployed(&log, c.To) {
				return []fit{{Format: factory.Format, borrowed: factory.HasSeveralAddresses() && borrows(c)}}
			}
		}
	}
	return nil
}

// fittingMessage lists the files that describe a message for its contract, and then for that contract's implementation.
func (f *fileFinder) fittingMessage(c *protocol.Call, data *abi.TypedData) []fit {
	var fits []fit
	for _, library := range f.libraries() {
		for _, format := range library.Messages(c.Network.ID, data, c.Shown.To) {
			fits = append(fits, fit{Format: format})
		}
	}
	if c.Target.Proxy == nil {
		return fits
	}
	for _, library := range f.libraries() {
		for _, format := range library.Messages(c.Network.ID, data, &c.Target.Proxy.Implementation) {
			if !slices.Contains(fits, fit{Format: format}) {
				fits = append(fits, fit{Format: format, borrowed: borrows(c)})
			}
		}
	}
	return fits
}

// best picks the first attested file, or else the first. isBuiltIn says that the verdict does not hang on it.
func (f *fileFinder) best(c *protocol.Call, fits []fit, isBuiltIn bool) description {
	const mostFiles = 8
	var first description
	for _, candidate := range fits[:min(len(fits), mostFiles)] {
		file := f.standingOf(c, candidate, isBuiltIn || c.IsTrusted(c.To))
		found := description{format: candidate.Format, trust: file.Trust, file: file}
		// What lies under a key that starts with _ is then not attested, and must not be shown.
		if file.Trust == verdict.TrustAttested && file.Attestation.Recipe == verdict.PublicJSON {
			found.format = candidate.Descriptor.Public.MatchingFormat(candidate.Format)
		}
		if found.format == nil {
			continue
		}
		if found.trust == verdict.TrustAttested {
			return found
		}
		if first.format == nil {
			first = found
		}
	}
	return first
}

// standingOf asks the attesters about a file, once for each contract of a request.
func (f *fileFinder) standingOf(c *protocol.Call, candidate fit, isHurried bool) verdict.Descriptor {
	descriptor := candidate.Descriptor
	if f.attester == nil || c.State == nil {
		file := verdict.Descriptor{ID: descriptor.ID, Hash: descriptor.Hash, Contract: c.To, Borrowed: candidate.borrowed}
		return file.With(verdict.Attestation{})
	}
	dependency := c.Job.Depend(c.To, [4]byte{})
	if i := slices.IndexFunc(dependency.Files, func(file verdict.Descriptor) bool { return file.ID == descriptor.ID }); i >= 0 {
		return dependency.Files[i]
	}
	timeLimit := attestationTime
	if isHurried {
		timeLimit = hurriedTime
	}
	ctx, cancel := context.WithTimeout(c.Context, timeLimit-f.waited)
	defer cancel()
	began := time.Now()
	file := f.attester.Check(ctx, attest.Question{
		Descriptor: descriptor, State: c.State, Contract: c.Target, Borrowed: candidate.borrowed, BestEffort: isHurried,
	})
	f.waited += time.Since(began)
	dependency.Files = append(dependency.Files, file)
	return file
}
