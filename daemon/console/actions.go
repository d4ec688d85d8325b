package console

import (
	"errors"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// actions are what the operator can do about a verdict now.
type actions struct {
	CanSettle bool
	// Budgets has what an approval would do to each limit, and Plan has the trust that it could also add.
	Budgets []budgetChange
	Plan    settings.Plan

	CanConfirm    bool // it is a preview that can be judged for real
	CanSend       bool // a wallet in the browser can be given it
	CanRevoke     bool
	CanCheckAgain bool
	CanEdit       bool // what was typed for it is remembered
}

func (c *Console) actionsOn(r pageRequest, view verdictView) (can actions, err error) {
	v := view.Verdict
	status := view.Status
	can.CanSettle = view.canBeApproved
	if can.CanSettle {
		// An error means that nothing can be remembered, and so nothing is offered.
		can.Plan, _ = c.Settings.Plan(v.ID)
		can.Budgets, err = c.budgetChanges(r.Context(), v)
	}
	isLive := status.Present == verdict.IsAuthorised
	can.CanConfirm = status.State == verdict.Unseen && c.Service.CheckConfirmable(v) == nil
	isReady := isLive && status.Authorises && !status.HandedOver || can.CanConfirm && v.Decision == verdict.Safe
	can.CanSend = isReady && fitsAWallet(v)
	isUnused := status.Present == verdict.IsExpired || status.Present == verdict.IsSuperseded
	can.CanRevoke = isLive || isUnused && v.Authorises

	// A page never leads back to a request that has been sent, or may have been.
	if v.Agent == "" && v.Source.CanAuthorise() && !view.mayBeSent() {
		can.CanCheckAgain = !can.CanConfirm && !can.CanSettle && !isLive && status.Successor == nil
		can.CanEdit = r.session.typed.Contains(v.Digest)
	}
	return can, err
}

func (c *Console) approve(r pageRequest) error {
	sealed, err := c.Service.Settle(r.Context(), r.PathValue("id"), true)
	return c.showSettled(r, sealed, err, verdict.Safe)
}

func (c *Console) approveAndRemember(r pageRequest) error {
	sealed, err := c.Settings.ApproveAndRemember(r.Context(), r.PathValue("id"))
	return c.showSettled(r, sealed, err, verdict.Safe)
}

func (c *Console) deny(r pageRequest) error {
	sealed, err := c.Service.Settle(r.Context(), r.PathValue("id"), false)
	return c.showSettled(r, sealed, err, verdict.Reject)
}

// showSettled leads to the outcome of the operator's word. If the review had another outcome already, it says so.
func (c *Console) showSettled(r pageRequest, sealed json.RawMessage, settleErr error, wanted verdict.Decision) error {
	if settleErr == nil {
		return r.redirectToVerdict(sealed)
	}
	if !errors.Is(settleErr, store.ErrSettled) && !errors.Is(settleErr, store.ErrNotOpen) {
		return settleErr
	}
	review, err := c.Service.Stored(r.PathValue("id"))
	if err != nil {
		return err
	}
	status, err := c.Service.Status(review.ID)
	if err != nil {
		return err
	}
	late := lateApproval
	if wanted == verdict.Reject {
		late = lateDenial
	}
	outcome := status.Successor
	switch {
	case review.Decision != verdict.Review || status.Present == verdict.IsWaiting:
		return settleErr
	case outcome == nil:
		r.redirectWith(pathOf(review.ID), late)
	case outcome.ByOperator && outcome.Decision == wanted:
		// A second click, or someone else, has done the same.
		r.redirect(pathOf(outcome.ID))
	case outcome.ByOperator && outcome.Decision == verdict.Safe:
		r.redirectWith(pathOf(outcome.ID), lostDenial)
	default:
		r.redirectWith(pathOf(outcome.ID), late)
	}
	return nil
}

func (c *Console) revoke(r pageRequest) error {
	status, err := c.Service.Revoke(r.PathValue("id"), r.URL.Query().Has("unsigned"))
	if err != nil {
		return err
	}
	r.redirect(pathOf(status.VerdictID))
	return nil
}
