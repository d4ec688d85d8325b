package reliance

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// Compare marks what has changed, and takes the attested trust from all that rested on it.
// It remembers what it has not seen before.
func (m *Memory) Compare(j *job.Job) error {
	for i := range j.Dependencies {
		dependency := &j.Dependencies[i]
		if err := m.CompareDependency(j.Subject.ChainID, dependency); err != nil {
			return err
		}
		// A mined transaction was read at an older block, perhaps from before the code that was accepted.
		if j.Mined() != nil {
			dependency.Was = nil
		}
	}
	for i, used := range j.Descriptors {
		recalled := recalledDescriptor(used, j.Dependencies)
		j.Descriptors[i] = recalled
		if recalled.Trust != used.Trust {
			lowerTrust(j, recalled)
		}
	}
	return nil
}

// recalledDescriptor returns a file that was used, as Recall has left it among the dependencies of its contract.
func recalledDescriptor(used verdict.Descriptor, dependencies []job.Dependency) verdict.Descriptor {
	recalled := used
	for _, dependency := range dependencies {
		if dependency.Contract != used.Contract {
			continue
		}
		i := indexByID(dependency.Files, used)
		// A diamond has several dependencies, and none may give back the trust that another has taken.
		if i >= 0 && recalled.Trust == used.Trust {
			recalled = dependency.Files[i]
		}
		if dependency.Was != nil {
			recalled = outdated(recalled)
		}
	}
	return recalled
}

func indexByID(files []verdict.Descriptor, wanted verdict.Descriptor) int {
	return slices.IndexFunc(files, func(file verdict.Descriptor) bool { return file.ID == wanted.ID })
}

// CompareDependency holds one dependency against what was seen before. It sets Was if the code has changed,
// takes the attestation from each file that can no longer be relied on, and remembers what is new.
func (m *Memory) CompareDependency(chainID uint64, dependency *job.Dependency) error {
	known, err := m.reliance(siteOf(chainID, *dependency))
	if err != nil {
		return err
	}
	var noCode verdict.Code
	hasCode := dependency.Code != noCode
	hasLearnt := false
	switch {
	case hasCode && known.Accepted == noCode:
		known.Accepted = dependency.Code
		known.Code = dependency.Code
		hasLearnt = true
	case hasCode && dependency.Code != known.Accepted:
		dependency.Was = &known.Accepted
	}
	for i, file := range dependency.Files {
		if indexByID(known.Files, file) < 0 {
			known.Files = append(known.Files, file)
			hasLearnt = true
		}
		revocation, wasRevoked := earlierRevocation(known, file)
		if wasRevoked {
			file = file.With(revocation)
		} else if file.Attestation.Status == verdict.Revoked {
			known.Revoked = append(known.Revoked, file)
			hasLearnt = true
		}
		file = m.checkIncludes(file)
		if dependency.Was != nil {
			file = outdated(file)
		}
		dependency.Files[i] = file
	}
	if hasLearnt {
		m.sites[known.Site] = known
	}
	return nil
}

// earlierRevocation keeps a revocation in force while the registry is down, or a cache lags behind it.
// Only a new attestation by the same attester ends it.
func earlierRevocation(known store.Reliance, file verdict.Descriptor) (verdict.Attestation, bool) {
	current := file.Attestation
	for _, seen := range slices.Concat(known.Files, known.Revoked) {
		earlier := seen.Attestation
		isSameFile := seen.ID == file.ID && seen.Hash == file.Hash
		isAttestedAnew := current.Status == verdict.Attested && current.UID != earlier.UID && current.By == earlier.By
		if isSameFile && earlier.Status == verdict.Revoked && !isAttestedAnew {
			return earlier, true
		}
	}
	return verdict.Attestation{}, false
}

// checkIncludes pins the files that an attestation leaves out when it is first seen, and holds them to that afterwards.
func (m *Memory) checkIncludes(file verdict.Descriptor) verdict.Descriptor {
	attestation := file.Attestation
	if attestation.Status != verdict.Attested || len(attestation.Unsigned) == 0 {
		return file
	}
	pinned := cmp.Or(m.pinned[attestation.Hash], m.view.PinnedIncludes(attestation.Hash))
	if pinned == "" {
		m.pinned[attestation.Hash] = file.Hash
		return file
	}
	if pinned == file.Hash {
		return file
	}
	attestation.Status = verdict.Unattested
	attestation.Detail = "a file that it includes has changed since it was first seen attested"
	return file.With(attestation)
}

// outdated returns a file whose contract has changed, and which is therefore no longer attested.
func outdated(file verdict.Descriptor) verdict.Descriptor {
	attestation := file.Attestation
	if attestation.Status == verdict.Attested {
		attestation.Status = verdict.Unattested
		attestation.Detail = "the contract's implementation has changed since it was first seen"
	}
	return file.With(attestation)
}

// lowerTrust gives the calls of a file's contract the trust that the file is left with.
func lowerTrust(j *job.Job, file verdict.Descriptor) {
	lowerCalls(j.Calls, file)
	for i := range j.Meaning.Readings {
		reading := &j.Meaning.Readings[i]
		reading.Trust = loweredTrust(reading.Trust, reading.To, file)
	}
}

func lowerCalls(calls []verdict.Call, file verdict.Descriptor) {
	for i := range calls {
		call := &calls[i]
		call.Trust = loweredTrust(call.Trust, call.To, file)
		lowerCalls(call.Calls, file)
	}
}

// loweredTrust returns the trust that is left to a call. One with no target may rest on any file.
func loweredTrust(trust verdict.Trust, target *common.Address, file verdict.Descriptor) verdict.Trust {
	mayRestOnFile := target == nil || *target == file.Contract
	if trust == verdict.TrustAttested && mayRestOnFile {
		return file.Trust
	}
	return trust
}

// Accept takes the code that the operator was shown, and approved, as the one to expect.
func (m *Memory) Accept(j *job.Job) error {
	var failures []error
	for _, dependency := range j.Dependencies {
		if dependency.Was == nil {
			continue
		}
		known, err := m.reliance(siteOf(j.Subject.ChainID, dependency))
		failures = append(failures, err)
		known.Accepted = dependency.Code
		known.Code = dependency.Code
		m.sites[known.Site] = known
	}
	return errors.Join(failures...)
}
