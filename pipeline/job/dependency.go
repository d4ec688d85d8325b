package job

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/verdict"
)

// Dependency is a contract that a request calls, signs for or lets spend, as it was found.
type Dependency struct {
	Contract common.Address // zero for the files of a message that names none
	Selector [4]byte        // set for one function of a diamond, whose facet is then the implementation
	Code     verdict.Code
	// Files are the descriptors that fit the request, shown or not.
	Files []verdict.Descriptor

	// Was is set by sign, if the code is not that which was seen first, or accepted last.
	Was *verdict.Code `json:"-"`
}

// Depend returns the job's entry for a contract, which it adds if there is none.
func (j *Job) Depend(contract common.Address, selector [4]byte) *Dependency {
	for i, d := range j.Dependencies {
		if d.Contract == contract && d.Selector == selector {
			return &j.Dependencies[i]
		}
	}
	j.Dependencies = append(j.Dependencies, Dependency{Contract: contract, Selector: selector})
	return &j.Dependencies[len(j.Dependencies)-1]
}

// Verified reports whether every call of the request is shown in
// attested words. Payments, and wrappers that we know ourselves, need none.
func (j *Job) Verified() bool {
	var attested []common.Address
	for _, d := range j.Descriptors {
		if d.Trust == verdict.TrustAttested {
			attested = append(attested, d.Contract)
		}
	}
	needsWords := func(r Reading) bool {
		// A step of an attested call, such as a router's command, is shown in that call's words.
		isStep := r.Trust == verdict.TrustBuiltin && r.Selector == nil && slices.ContainsFunc(attested, r.IsTo)
		return r.Trust != verdict.TrustAttested && !r.Plain && !r.Wraps && !isStep
	}
	return len(attested) > 0 && len(j.Failures) == 0 && !slices.ContainsFunc(j.Meaning.Readings, needsWords)
}
