package rules

import "time"

const signInMismatch code = "sign-in-mismatch"

// signInSlack is how far a site's clock may be ahead of ours.
const signInSlack = 10 * time.Minute

// wrongSignIn finds a sign-in that no honest site would ask of this wallet now.
func wrongSignIn(in Input) (found findings) {
	signIn := in.Meaning.SignIn
	if signIn == nil {
		return nil
	}
	const advice = "get a new text from the site"
	if signIn.Unreadable != "" {
		return findings{signInMismatch.review("The sign-in's %s cannot be read, so it cannot be checked; %s.", signIn.Unreadable, advice)}
	}
	if wallet := in.Wallet(); wallet != nil && signIn.Account != *wallet {
		found = append(found, signInMismatch.review("The text signs in as %s, but its signer is %s; check from, or %s.",
			in.Name(signIn.Account), in.Name(*wallet), advice))
	}
	if signIn.End != nil && *signIn.End <= in.Now.Unix() {
		found = append(found, signInMismatch.review("The sign-in expired at %s; %s.", dateOf(*signIn.End), advice))
	}
	if signIn.Start > in.Now.Add(signInSlack).Unix() {
		found = append(found, signInMismatch.review(
			"The sign-in is dated for %s, so whoever holds the signature could use it then; %s.", dateOf(signIn.Start), advice))
	}
	return found
}

func dateOf(unixTime int64) string { return time.Unix(unixTime, 0).UTC().Format(time.RFC3339) }
