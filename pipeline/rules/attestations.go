package rules

import (
	"slices"

	"github.com/clearwatch/clearwatch/pipeline"
	"github.com/clearwatch/clearwatch/verdict"
)

// revokedFiles rejects only for a file that was shown. Where our own words serve, it was not.
func revokedFiles(f Facts) (found findings) {
	for _, d := range f.Dependencies {
		for _, file := range d.Files {
			shown := slices.ContainsFunc(f.Descriptors, func(used verdict.Descriptor) bool { return used.ID == file.ID && used.Contract == file.Contract })
			switch a := file.Attestation; {
			case a.Status == verdict.Revoked && shown:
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

// uncountedSignatures finds a message whose attested words speak of assets, but that no budget can count.
func uncountedSignatures(f Facts) findings {
	m := f.Meaning
	if f.Subject.Kind != verdict.TypedData || len(m.Readings) == 0 || len(m.Transfers)+len(m.Grants)+len(m.Exchanges) > 0 {
		return nil
	}
	if r := m.Readings[0]; r.Trust == verdict.TrustAttested && r.NamesAssets && !r.Stated && !f.vouchedFor(r) {
		return spendLimit.review("A signature cannot be simulated, so what %s lets others take cannot be held to a budget; %s.", r.What, trustTheContract)
	}
	return nil
}

// whyUnattested explains the trust of a call that a file describes.
func (f Facts) whyUnattested(r pipeline.Reading) string {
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
