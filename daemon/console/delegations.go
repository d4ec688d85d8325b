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

func (c *Console) delegations(v visit) error {
	book, err := c.Authority.List()
	if err != nil {
		return err
	}
	book.Requests = waiting(book)
	slices.Reverse(book.Grants)
	return c.show(v, page{template: "delegations", Title: "Delegations", Section: "delegations", Content: book})
}

func (c *Console) consent(v visit) error {
	asked, err := c.Authority.Request(v.PathValue("id"))
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("the request was %w: it has been granted, or has expired and must be made again", store.ErrNotFound)
	}
	if err != nil {
		return err
	}
	return c.show(v, page{template: "consent", Title: "An agent asks for a delegation", Section: "delegations", Content: asked})
}

func (c *Console) decide(v visit) (err error) {
	if v.PostFormValue("decision") != "grant" {
		_, err = c.Authority.Deny(v.PathValue("id"))
	} else if lifetime, parseErr := time.ParseDuration(v.PostFormValue("lifetime")); parseErr != nil {
		err = &request.Error{Field: "lifetime", Cause: errors.New("it must be a time such as 1h")}
	} else {
		_, err = c.Authority.Grant(authority.Consent{Request: v.PathValue("id"), Lifetime: lifetime, AnyArguments: v.PostForm.Has("any")})
	}
	if err != nil {
		return err
	}
	return v.redirect("/delegations")
}

func (c *Console) revoke(v visit) error {
	if _, err := c.Authority.Revoke(v.PathValue("id")); err != nil {
		return err
	}
	return v.redirect("/delegations")
}
