package mcp

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	verdictsURI = "clearwatch://verdicts"
	jsonType    = "application/json"
)

// addResources offers each verdict, and lists the newest.
func addResources(mcpServer *server.MCPServer, hooks *server.Hooks, source backend) {
	read := func(ctx context.Context, r mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		text, err := source.read(ctx, r.Params.URI)
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: r.Params.URI, MIMEType: jsonType, Text: text}}, err
	}
	list := mcp.NewResource(verdictsURI, "verdicts",
		mcp.WithResourceDescription("The newest verdicts, in brief."), mcp.WithMIMEType(jsonType))
	mcpServer.AddResource(list, read)
	oneVerdict := mcp.NewResourceTemplate(verdictsURI+"/{id}", "verdict",
		mcp.WithTemplateDescription("One signed verdict in full."), mcp.WithTemplateMIMEType(jsonType))
	mcpServer.AddResourceTemplate(oneVerdict, read)
	// The library's own code for a URI that nothing matches depends on the client's revision. So this matches any, and is not listed.
	const anyOther = "other"
	mcpServer.AddResourceTemplate(mcp.NewResourceTemplate("{+uri}", anyOther), read)
	hooks.AddAfterListResourceTemplates(
		func(_ context.Context, _ any, _ *mcp.ListResourceTemplatesRequest, result *mcp.ListResourceTemplatesResult) {
			isUnlisted := func(template mcp.ResourceTemplate) bool { return template.Name == anyOther }
			result.ResourceTemplates = slices.DeleteFunc(result.ResourceTemplates, isUnlisted)
		})
	hooks.AddAfterListResources(func(ctx context.Context, _ any, _ *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
		// An error is dropped here. The client can still read the list resource, and gets the error then.
		if all, err := source.resources(ctx); err == nil {
			result.Resources = slices.Concat(result.Resources, all)
		}
	})
}

func (g Guard) read(ctx context.Context, uri string) (string, error) {
	if uri == verdictsURI {
		list, err := g.listVerdicts(ctx, []byte("{}"))
		return string(list), err
	}
	unknown := server.NewHandlerError(invalidParamsError("the resource " + verdict.Quote(uri) + " was not found"))
	id, isVerdict := strings.CutPrefix(uri, verdictsURI+"/")
	if !isVerdict {
		return "", unknown
	}
	sealed, err := g.Service.Verdict(ctx, request.VerdictQuery{ID: id})
	if errors.Is(err, store.ErrNotFound) {
		return "", unknown
	}
	return string(sealed), err
}

// invalidParamsError is answered with the code -32602. Any other error of a handler is an internal one.
type invalidParamsError string

func (e invalidParamsError) Error() string { return string(e) }

func (e invalidParamsError) JSONRPCError() mcp.JSONRPCError {
	return mcp.JSONRPCError{Error: mcp.NewJSONRPCErrorDetails(mcp.INVALID_PARAMS, string(e), nil)}
}

func (g Guard) resources(ctx context.Context) (list []mcp.Resource, _ error) {
	page, err := g.listedVerdicts(ctx, verdict.Filter{Paging: verdict.Paging{Limit: request.DefaultLimit}})
	for _, item := range page.Items {
		list = append(list, mcp.NewResource(verdictsURI+"/"+item.ID, "verdict "+item.ID,
			mcp.WithResourceDescription(string(item.Decision)+": "+item.Summary), mcp.WithMIMEType(jsonType)))
	}
	return list, err
}
