package mcp

import (
	"context"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

const (
	verdictsURI = "clearwatch://verdicts"
	jsonType    = "application/json"
)

// addResources offers each verdict, and lists the newest.
func addResources(s *server.MCPServer, hooks *server.Hooks, b backend) {
	read := func(ctx context.Context, r mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		text, err := b.read(ctx, r.Params.URI)
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: r.Params.URI, MIMEType: jsonType, Text: text}}, err
	}
	s.AddResource(mcp.NewResource(verdictsURI, "verdicts", mcp.WithResourceDescription("The newest verdicts, in brief."), mcp.WithMIMEType(jsonType)), read)
	s.AddResourceTemplate(mcp.NewResourceTemplate(verdictsURI+"/{id}", "verdict",
		mcp.WithTemplateDescription("One signed verdict in full."), mcp.WithTemplateMIMEType(jsonType)), read)
	hooks.AddAfterListResources(func(ctx context.Context, _ any, _ *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
		if all, err := b.resources(ctx); err == nil { // the list itself can still be read, and gives the error
			result.Resources = slices.Concat(result.Resources, all)
		}
	})
}

func (g Guard) read(ctx context.Context, uri string) (string, error) {
	if id, isOne := strings.CutPrefix(uri, verdictsURI+"/"); isOne {
		sealed, err := g.Store.Verdict(id)
		return string(sealed), err
	}
	list, err := g.listVerdicts(ctx, []byte("{}"))
	return string(list), err
}

func (g Guard) resources(context.Context) (list []mcp.Resource, _ error) {
	page, err := g.briefs(verdict.Filter{Paging: verdict.Paging{Limit: request.DefaultLimit}})
	for _, v := range page.Items {
		list = append(list, mcp.NewResource(verdictsURI+"/"+v.ID, "verdict "+v.ID,
			mcp.WithResourceDescription(string(v.Decision)+": "+v.Summary), mcp.WithMIMEType(jsonType)))
	}
	return list, err
}
