package console

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
)

func (c *Console) showDelegations(r pageRequest) error {
	book, err := c.Authority.List()
	if err != nil {
		return err
	}
	book.Requests = openRequests(book)
	slices.Reverse(book.Grants)
	return c.show(r, page{name: delegationsPage, Title: "Delegations", Section: delegationsPage, Content: book})
}

// openRequests returns the requests that wait for the operator. It changes the book's own list.
func openRequests(book authority.Book) []authority.Request {
	return slices.DeleteFunc(book.Requests, func(asked authority.Request) bool { return asked.Denied })
}

func (c *Console) showConsent(r pageRequest) error {
	asked, err := c.Authority.Request(r.PathValue("id"))
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("the request was %w: it has been granted, or has expired and must be made again", store.ErrNotFound)
	}
	if err != nil {
		return err
	}
	return c.show(r, page{name: consentPage, Title: "An agent asks for a delegation", Section: delegationsPage, Content: asked})
}

func (c *Console) submitConsent(r pageRequest) error {
	if err := c.grantOrDeny(r); err != nil {
		return err
	}
	r.redirect("/delegations")
	return nil
}

// grantOrDeny takes anything but the word grant for a denial.
func (c *Console) grantOrDeny(r pageRequest) error {
	id := r.PathValue("id")
	if r.PostFormValue("decision") != "grant" {
		_, err := c.Authority.Deny(id)
		return err
	}
	lifetime, err := time.ParseDuration(r.PostFormValue("lifetime"))
	if err != nil {
		return &request.Error{Field: "lifetime", Cause: errors.New("it must be a time such as 1h")}
	}
	_, err = c.Authority.Grant(authority.Consent{Request: id, Lifetime: lifetime, AnyArguments: r.PostForm.Has("any")})
	return err
}

func (c *Console) revokeDelegation(r pageRequest) error {
	if _, err := c.Authority.Revoke(r.PathValue("id")); err != nil {
		return err
	}
	r.redirect("/delegations")
	return nil
}
