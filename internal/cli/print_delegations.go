package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/chain"
)

func printBook(w io.Writer, book authority.Book) {
	if len(book.Requests)+len(book.Grants) == 0 {
		fmt.Fprintln(w, "No requests, and no grants.")
	}
	for _, request := range book.Requests {
		printRequest(w, request)
	}
	for _, grant := range book.Grants {
		printGrant(w, grant)
	}
}

func printRequest(w io.Writer, request authority.Request) {
	state := "waits until " + request.ExpiresAt.Format(time.RFC3339)
	if request.Denied {
		state = "is denied"
	}
	fmt.Fprintf(w, "Request %s %s\n  From\t%s\n  Scope\t%s\n  Call\t%s\n",
		request.ID, state, holderName(request.Agent, request.Holder), request.Scope, callText(request.Call))
}

func printGrant(w io.Writer, grant authority.Grant) {
	state := "holds until " + grant.ExpiresAt.Format(time.RFC3339)
	if grant.Revoked {
		state = "is revoked"
	}
	fmt.Fprintf(w, "Grant %s %s\n  To\t%s\n  Scopes\t%s\n",
		grant.ID, state, holderName(grant.Agent, grant.Holder), strings.Join(grant.Scopes, ", "))
	if grant.Only != nil {
		fmt.Fprintf(w, "  Only\t%s\n", callText(*grant.Only))
	}
}

func holderName(agent, did string) string {
	switch {
	case did == "":
		return "any client with the agent's token (" + agent + ")"
	case agent == "":
		return did
	default:
		return did + ", which asked as the agent " + agent
	}
}

// callText hides nothing of the arguments, and lets none of them steer the terminal.
func callText(call authority.Call) string {
	text := call.Tool + " " + string(escapeUnprintable([]byte(call.Arguments)))
	if call.Chain != 0 {
		text += ", by default on " + chain.Describe(call.Chain)
	}
	return text
}
