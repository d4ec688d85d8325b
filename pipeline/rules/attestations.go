package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	attestationRevoked    code = verdict.AttestationRevoked
	attestationUnchecked  code = "attestation-unchecked"
	implementationChanged code = verdict.ImplementationChanged
)

// revokedFiles rejects only for a descriptor that was shown. Where our built-in words serve, it was not.
func revokedFiles(in Input) (found findings) {
	for _, dependency := range in.Dependencies {
		for _, file := range dependency.Files {
			id := verdict.Quote(file.ID)
			attestation := file.Attestation
			switch {
			case attestation.Status == verdict.Revoked && wouldBeShown(in, file):
				found = append(found, attestationRevoked.reject(
					"The descriptor %s is not to be believed: %s; do not sign until it is replaced or removed.", id, attestation.Detail))
			case attestation.Status == verdict.Revoked:
				found = append(found, attestationRevoked.note("The descriptor %s was passed over: %s.", id, attestation.Detail))
			case attestation.Status == verdict.Unchecked:
				found = append(found, attestationUnchecked.note(
					"The descriptor %s counts as not attested, because %s.", id, attestation.Detail))
			}
		}
	}
	return found
}

// wouldBeShown also takes in a file for a standard call, which would have been shown had the registry answered.
func wouldBeShown(in Input, file verdict.Descriptor) bool {
	isFile := func(used verdict.Descriptor) bool { return used.ID == file.ID && used.Contract == file.Contract }
	isStandardCall := func(r job.Reading) bool { return r.Trust == verdict.TrustStandard && r.IsTo(file.Contract) }
	return slices.ContainsFunc(in.Descriptors, isFile) || slices.ContainsFunc(in.Meaning.Readings, isStandardCall)
}

// changedCode finds a contract whose code is not that which was seen first, or accepted last.
func changedCode(in Input) (found findings) {
	for _, dependency := range in.Dependencies {
		// What the operator's own accounts run is for the rules on control.
		if dependency.Was != nil && !in.IsOurs(dependency.Contract) {
			found = append(found, implementationChanged.review(
				"%s is not what it was: %s.",
				in.Name(dependency.Contract), dependency.Code.Since(*dependency.Was)).WithRemedy(verdict.ConfirmChange))
		}
	}
	return found
}

// rechecked explains a verdict that nobody asked for.
func rechecked(in Input) findings {
	if in.Source != verdict.Recheck {
		return nil
	}
	return findings{verdictStale.note(
		"Something that the verdict %s relied on has changed. This one takes its place, and authorises nothing by itself.", in.Previous.ID)}
}
