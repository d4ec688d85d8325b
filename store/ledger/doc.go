// Package ledger records what each verdict allows, and how much of each spending budget is taken.
//
// It prevents one thing: that a wallet collects signatures which each fit its budget, but which together
// exceed it. So funds count against a budget from the moment that signing is allowed, not from when they move.
// The ledger knows no policy and asks no node. It says how much is counted, and the rules say whether that is too much.
//
// # The records
//
// A [Budget] is one asset of one account on one chain, and a [Hold] is an amount that counts against it.
// [Ledger.Usage] adds up two kinds of hold:
//
//   - Reserved holds can still leave. They belong to a [Reservation], which has the worst case of a signature
//     (its [Terms]) for as long as that signature can be used. It takes one of the events below to free one.
//   - Spent holds have left, or are taken to have. Each counts for a [Day], and is then forgotten.
//
// A hold's loss is its amount, less the part whose worth comes back. [Ledger.Losses] adds up an account's losses in dollars.
// A reserved hold is valued at its budget's last price. A spent one is valued once, and counts for a Day and for a [Week].
//
// An [Authorisation] is what one verdict allows, and its [State] says what has become of that. It takes nothing
// from a budget itself. It is a member of the reservations that do, and has a [Stake] in those that it made.
//
// A [Claim] takes nothing from a budget either. It remembers that a verdict lets someone else take
// funds later, so that the outflow is not mistaken for a theft.
//
// A [Review] takes nothing either. It follows a request whose sender will retry it, so that the operator is asked once, and an approval
// lets one retry through. [Ledger.OpenReview] and [Ledger.DecideReview] start it, and Supersede, Revoke or [Ledger.ConsumeReview] end it.
//
// # The three kinds of reservation
//
//   - A reservation under a nonce lasts until that nonce is used, or its signature's deadline passes. Requests with one
//     nonce are rivals: the chain takes only one of them, so they share a reservation that holds the largest of their amounts.
//   - An unbound reservation is that of a request that names no nonce. It is filed under its verdict, and can lapse once
//     that expires and nothing waits that may be its transaction. When the request is seen sent, its holds move to that nonce.
//     alike.go says what happens if several verdicts allow what was sent.
//   - A standing reservation is a token allowance that has been given, or may have been. It outlives the
//     signature that gave it, and shrinks as the chain shows the allowance fall.
//
// # The events
//
//   - [Ledger.Authorise]: a verdict allows a request. Its terms are reserved.
//   - [Ledger.Send]: something was signed and sent, with or without a verdict. It is reserved under its nonce.
//   - [Ledger.NoteOutstanding]: a Safe's execution waits, or has reverted. Its unbound reservations stay until that nonce is used.
//   - [Ledger.Mine]: a transaction was mined. The reservations of its nonces end, and what really left is spent.
//   - [Ledger.Observe]: the chain was asked about reservations that Mine has not ended. One that is dead and unused is
//     freed. One that may have been used, while no watcher saw what left, goes on counting in full for a Day.
//   - [Ledger.Reorganise]: blocks were replaced. A journal of what each block changed is played backwards.
//   - [Ledger.Disown]: a block that only Observe had seen has left the chain. The same is done for that block alone.
//   - [Ledger.Supersede]: a later verdict replaces this one. Nothing is freed, as the wallet may have signed already.
//   - [Ledger.Pause]: the operator stops a wallet. Its unused authorisations and approvals end, and nothing is freed.
//   - [Ledger.Withdraw]: the operator takes a verdict back. Nothing is freed here either.
//   - [Ledger.Revoke]: the operator takes back a verdict of which nothing was signed. Its stakes are freed.
//
// For example, a wallet may spend 100 USDC a day, and asks to send 90 with nonce 7. Authorise reserves 90. It asks to
// send 60 with nonce 7 instead: that is a rival, so 90 stay reserved. The second request is mined: Mine ends the
// reservation, spends 60, and leaves the first authorisation [Replaced]. If that block is reorganised away,
// the 60 are no longer spent and the 90 are reserved again. docs/reference/ledger.md lists the cases for operators.
//
// Wherever it cannot know what left, the ledger counts too much rather than too little. That matters most for the
// unlogged part of a hold, which no receipt would show, such as the native coin that a contract wallet pays.
//
// # Reading and writing
//
// No event writes to the store. Events gather in a change set, which later reads see, and which [Ledger.Apply]
// writes whole. So a caller can try an event, look at the budgets, and drop it. keys.go has the keys of the records,
// and layouts.go the binary form of those that are used most. The others are JSON.
package ledger
