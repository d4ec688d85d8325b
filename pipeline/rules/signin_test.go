package rules

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

func init() {
	// The times count from now.
	dated := func(start, end time.Duration) change {
		return func(in *Input) {
			in.Meaning.SignIn = &job.SignIn{Account: *in.Wallet(), Start: in.Now.Add(start).Unix(), End: new(in.Now.Add(end).Unix())}
		}
	}
	live := dated(-time.Minute, time.Minute)
	asAnother := func(in *Input) { in.Meaning.SignIn.Account = common.Address{0x57} }
	unreadable := func(in *Input) { in.Meaning.SignIn.Unreadable = "Expiration Time" }
	addTable(wrongSignIn, []row{
		{name: "a live one", job: "sign-in", change: live},
		{name: "from a site whose clock is ahead", job: "sign-in", change: dated(5*time.Minute, time.Hour)},
		{name: "for another account", job: "sign-in", change: inTurn(live, asAnother), want: review(signInMismatch)},
		{name: "an expired one", job: "sign-in", change: dated(-time.Hour, -time.Second), want: review(signInMismatch)},
		{name: "one for tomorrow", job: "sign-in", change: dated(24*time.Hour, 25*time.Hour), want: review(signInMismatch)},
		{name: "with a date that cannot be read", job: "sign-in", change: inTurn(live, unreadable), want: review(signInMismatch)},
	})
}
