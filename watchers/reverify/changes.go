package reverify

import (
	"errors"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/chain"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// kind is a sort of change, and the alert that it makes.
type kind struct {
	code     verdict.AlertCode
	severity verdict.AlertSeverity
}

var (
	revoked  = kind{code: verdict.AttestationRevoked, severity: verdict.Critical}
	upgraded = kind{code: verdict.ImplementationChanged, severity: verdict.Critical}
	replaced = kind{code: "descriptor-changed", severity: verdict.Warning}
	lost     = kind{code: "attestation-lost", severity: verdict.Warning}
	added    = kind{code: "attestation-added", severity: verdict.Info}

	worstFirst = []kind{revoked, upgraded, replaced, lost, added}
)

type change struct {
	kind
	text string
	// needsAccepting is set if the change holds something up until the operator accepts it.
	needsAccepting bool
}

// compare brings the store up to an observation, along with the alert on what has changed. It returns that alert, or nil.
func (v *Verifier) compare(tx store.Tx, network *chain.Network, seen observation, startedAt time.Time) (*verdict.Alert, error) {
	known, err := tx.Reliance(store.Site{ChainID: network.ID, Contract: seen.Contract, Selector: seen.Selector})
	if err != nil {
		return nil, err
	}
	known.Users = slices.DeleteFunc(known.Users, seen.hasLeft)

	var changes []change
	isFirstLook := known.Accepted == verdict.Code{}
	hasNewCode := seen.Code != known.Code && seen.Code != known.Accepted
	if isFirstLook {
		known.Accepted = seen.Code
	} else if hasNewCode && !v.Policy.Load().HasWallet(network.ID, seen.Contract) {
		text := seen.Code.Since(known.Code) + ", so requests that use it need review until the operator accepts that"
		changes = append(changes, change{kind: upgraded, text: text, needsAccepting: true})
	}
	known.Code = seen.Code

	fileChanges, err := updateFiles(tx, &known, seen.Files, isFirstLook)
	changes = append(changes, fileChanges...)
	known.Revoked = slices.DeleteFunc(known.Revoked, func(file verdict.Descriptor) bool {
		return findFile(seen.Files, file.ID).Attestation.Status != verdict.Unchecked
	})
	if len(changes) == 0 {
		return nil, errors.Join(err, tx.PutReliance(known))
	}
	alert := v.alertOn(network, known, changes, startedAt)
	known.Unsettled = true
	return &alert, errors.Join(err, tx.AddAlert(alert), tx.PutReliance(known))
}

// updateFiles puts the files that were seen in the place of a site's known ones, and returns the changes that are worth an alert.
func updateFiles(tx store.Tx, known *store.Reliance, seen []verdict.Descriptor, isFirstLook bool) ([]change, error) {
	var (
		changes []change
		err     error
	)
	hadAttestedFile := slices.ContainsFunc(known.Files, isAttested)
	files := slices.Clone(seen)
	for i, now := range files {
		was := findFile(known.Files, now.ID)
		if keepsEarlierAttestation(was, now) {
			files[i] = was
			continue
		}
		if hasUnsignedIncludes(now) && tx.PinnedIncludes(now.Attestation.Hash) == "" {
			err = errors.Join(err, tx.PinIncludes(now.Attestation.Hash, now.Hash))
		}
		// A file that no request has needed is news only if it is the first to be attested.
		isFirstAttested := !isFirstLook && isAttested(now) && !hadAttestedFile
		if was.ID == "" && !isFirstAttested {
			continue
		}
		changes = append(changes, changesOf(was, now)...)
		if was.Attestation.Status != now.Attestation.Status {
			known.Unsettled = true
		}
	}
	for _, was := range known.Files {
		if findFile(files, was.ID).ID == "" {
			changes = append(changes, change{kind: replaced, text: "its descriptor " + verdict.Quote(was.ID) + " is gone"})
		}
	}
	known.Files = files
	return changes, err
}

// keepsEarlierAttestation reports whether a look at an unchanged file says less than what is known of it already.
func keepsEarlierAttestation(was, now verdict.Descriptor) bool {
	// A registry drops the file of a signature that was revoked, which takes nothing back.
	wasRevokedByAuditor := was.Attestation.Status == verdict.Revoked && was.Attestation.By == verdict.Auditor
	isDropped := wasRevokedByAuditor && !isAttested(now)
	return was.Hash == now.Hash && (now.Attestation.Status == verdict.Unchecked || isDropped)
}

// hasUnsignedIncludes reports whether an attested file includes others that its attestation does not cover.
func hasUnsignedIncludes(file verdict.Descriptor) bool {
	return isAttested(file) && len(file.Attestation.Unsigned) > 0
}

func isAttested(file verdict.Descriptor) bool { return file.Attestation.Status == verdict.Attested }

func changesOf(was, now verdict.Descriptor) (changes []change) {
	name := "its descriptor " + verdict.Quote(now.ID)
	before := was.Attestation
	after := now.Attestation
	if was.ID != "" && was.Hash != now.Hash {
		edit := change{kind: replaced, text: name + " has changed"}
		if hasUnsignedIncludes(now) && before.Hash == after.Hash {
			edit.text = name + " includes a file that has changed, so it is not attested until the operator accepts that"
			edit.needsAccepting = true
		}
		changes = append(changes, edit)
	}
	if after.Status == before.Status {
		return changes
	}
	switch {
	case after.Status == verdict.Revoked:
		changes = append(changes, change{kind: revoked, text: name + " is not to be believed: " + after.Detail})
	case before.Status == verdict.Attested:
		changes = append(changes, change{kind: lost, text: name + " is no longer attested: " + after.Detail})
	case after.Status == verdict.Attested && before.Status != verdict.Unchecked:
		changes = append(changes, change{kind: added, text: name + " is now attested: " + after.Detail})
	}
	return changes
}
