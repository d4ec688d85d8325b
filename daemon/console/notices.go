package console

// notice names what an action has to tell the operator on the page to which it leads. Only this name is in the URL, and never words.
type notice string

const noticeParameter = "notice"

const (
	lateApproval notice = "late-approval"
	lateDenial   notice = "late-denial"
	lostDenial   notice = "lost-denial"
	lateGrant    notice = "late-grant"
	lateRefusal  notice = "late-refusal"
	notConfirmed notice = "not-confirmed"
	notSent      notice = "not-sent"
	nowStopped   notice = "now-stopped"
	declined     notice = "declined"
)

var noticeWords = map[notice]string{
	lateApproval: "Your approval came too late, and changed nothing. This page shows what had become of the request.",
	lateDenial:   "Your denial came too late, and changed nothing. This page shows what had become of the request.",
	lostDenial:   "Your denial came too late: the request had been approved elsewhere. If it has not been sent, you can revoke it below.",
	lateGrant:    "Nothing was granted, because the request had been denied meanwhile.",
	lateRefusal:  "Your denial came too late: the request had been granted. You can revoke the grant below.",
	notConfirmed: "Nothing was authorised, because the page was out of date. This is how things stand.",
	notSent:      "Your wallet was given nothing, because the page was out of date. This is how things stand.",
	nowStopped:   "Your wallet was given nothing. The request was judged again just now, and is no longer safe.",
	declined:     "You declined it in your wallet, so it was not sent.",
}

func (r pageRequest) redirectWith(path string, n notice) {
	r.redirect(path + "?" + noticeParameter + "=" + string(n))
}
