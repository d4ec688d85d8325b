package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/verdict"
)

// revokedFiles rejects only for a file that was shown. Where our built-in words serve, it was not.
func revokedFiles(f Facts) (found findings) {
	for _, d := range f.Dependencies {
		for _, file := range d.Files {
			shown := slices.ContainsFunc(f.Descriptors, func(used verdict.Descriptor) bool { return used.ID == file.ID && used.Contract == file.Contract })
			// It would have been shown for a standard call, had the registry answered.
			standard := slices.ContainsFunc(f.Meaning.Readings, func(r job.Reading) bool {
				return r.Trust == verdict.TrustStandard && r.To != nil && *r.To == file.Contract
			})
			switch a := file.Attestation; {
			case a.Status == verdict.Revoked && (shown || standard):
				found = append(found, attestationRevoked.reject("The descriptor %s is not to be believed: %s; do not sign until it is replaced or removed.", verdict.Quote(file.ID), a.Detail)...)
			case a.Status == verdict.Revoked:
				found = append(found, attestationRevoked.note("The descriptor %s was passed over: %s.", verdict.Quote(file.ID), a.Detail)...)
			case a.Status == verdict.Unchecked:
				found = append(found, attestationUnchecked.note("The descriptor %s counts as not attested, because %s.", verdict.Quote(file.ID), a.Detail)...)
			}
		}
	}
	return found
}

func changedCode(f Facts) (found findings) {
	for _, d := range f.Dependencies {
		// What the operator's own accounts run is for the rules on control.
		if d.Was != nil && !f.ours(d.Contract) {
			found = append(found, implementationChanged.review("%s is not what it was: %s; if that is meant, approve this request, which accepts the change.",
				f.name(d.Contract), d.Code.Since(*d.Was))...)
		}
	}
	return found
}

// whyUnattested explains the trust of a call that a file describes.
func (f Facts) whyUnattested(r job.Reading) string {
	for _, file := range f.Descriptors {
		if (r.To == nil || *r.To == file.Contract) && file.Trust == r.Trust && file.Attestation.Detail != "" {
			return " (" + file.Attestation.Detail + ")"
		}
	}
	return ""
}

func rechecked(f Facts) findings {
	if f.Source != verdict.Recheck {
		return nil
	}
	return verdictStale.note("Something that the verdict %s relied on has changed. This one takes its place, and authorises nothing by itself.", f.Previous.ID)
}
