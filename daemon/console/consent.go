package console

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

// consentRow is a request for consent, in words.
type consentRow struct {
	authority.Request
	// Asks says what the call would do, and Outlasts what of that stays once the grant has ended.
	Asks, Outlasts string
}

func (c *Console) consentRows(requests []authority.Request) []consentRow {
	rows := make([]consentRow, len(requests))
	for i, asked := range requests {
		deed, outlasts := c.describeCall(asked.Call)
		asks := fmt.Sprintf("The agent %s asks to %s", verdict.Quote(asked.Agent), deed)
		rows[i] = consentRow{Request: asked, Asks: asks, Outlasts: outlasts}
	}
	return rows
}

func (c *Console) describeCall(call authority.Call) (deed, outlasts string) {
	known := request.Context{Chains: c.Service.Chains(), Policy: c.Service.Policy()}
	if call.Chain != 0 {
		known.Chain = strconv.FormatUint(call.Chain, 10)
	}
	party, err := request.ParseWatch([]byte(call.Arguments), known)
	switch {
	case call.Tool == "clear_cache":
		return "have descriptors and attestations read again", "Nothing that it does outlasts the grant."
	case err != nil:
		return "call " + call.Tool, "What it does may outlast the grant."
	}
	target := fmt.Sprintf("%s on %s", party.Address, known.Chains.ByID(party.Chains[0]).Name)
	if call.Tool == "unwatch_address" {
		return "stop watching " + target, "The address stays unwatched after the grant has ended."
	}
	return "have " + target + " watched",
		"The address stays watched after the grant has ended, until you remove it under Delegations. It does not become trusted."
}

type consentView struct {
	consentRow
	// Wider is a grant that allows this call already, or would but for its denial.
	Wider *authority.Grant
	// Denials are the agent's other calls in this scope that the operator has denied.
	Denials []consentRow
}

func (c *Console) showConsent(r pageRequest) error {
	book, err := c.Authority.List()
	if err != nil {
		return err
	}
	id := r.PathValue("id")
	i := slices.IndexFunc(book.Requests, func(asked authority.Request) bool { return asked.ID == id })
	if i < 0 && isGranted(book, id) {
		r.redirect(delegationsPath)
		return nil
	}
	if i < 0 {
		return fmt.Errorf("the request was %w: it has expired, and the agent must ask again", store.ErrNotFound)
	}
	asked := book.Requests[i]
	isDeniedSibling := func(other authority.Request) bool {
		return other.Denied && other.ID != id && other.Agent == asked.Agent && other.Scope == asked.Scope
	}
	content := consentView{
		consentRow: c.consentRows(book.Requests[i : i+1])[0],
		Wider:      book.GrantCovering(asked),
		Denials:    c.consentRows(requestsThat(book, isDeniedSibling)),
	}
	return c.show(r, page{name: consentPage, Title: "An agent asks for a delegation", Section: delegationsPage, Content: content})
}

func isGranted(book authority.Book, requestID string) bool {
	return slices.ContainsFunc(book.Grants, func(grant authority.Grant) bool { return grant.ID == requestID })
}

// submitConsent takes anything but a grant for a denial. If the request had another answer already, it says so.
func (c *Console) submitConsent(r pageRequest) error {
	id := r.PathValue("id")
	decision := r.PostFormValue("decision")
	isGrant := decision == "grant" || decision == "grant-after-all"
	var err error
	if isGrant {
		err = c.grant(r, decision == "grant")
	} else {
		_, err = c.Authority.Deny(id)
	}
	book, listErr := c.Authority.List()
	wasGranted := errors.Is(err, store.ErrNotFound) && listErr == nil && isGranted(book, id)
	switch {
	case errors.Is(err, authority.ErrDenied):
		r.redirectWith(authority.ConsentPath+id, lateGrant)
	case wasGranted && !isGrant:
		r.redirectWith(delegationsPath, lateRefusal)
	case err == nil || wasGranted:
		r.redirect(delegationsPath)
	default:
		return err
	}
	return nil
}

func (c *Console) grant(r pageRequest, unlessDenied bool) error {
	lifetime, err := time.ParseDuration(r.PostFormValue("lifetime"))
	if err != nil {
		return &request.Error{Field: "lifetime", Cause: errors.New("it must be a time such as 1h")}
	}
	_, err = c.Authority.Grant(authority.Consent{
		Request: r.PathValue("id"), Lifetime: lifetime, AnyArguments: r.PostForm.Has("any"), UnlessDenied: unlessDenied,
	})
	return err
}
