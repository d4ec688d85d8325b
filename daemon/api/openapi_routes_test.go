package api

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
)

// routeList notes the routes under /v1.
type routeList []string

func (l *routeList) Handle(pattern string, _ http.Handler) {
	if strings.Contains(pattern, "/v1/") {
		*l = append(*l, pattern)
	}
}

// tokenChoices is OpenAPI's list of the ways to be let in.
type tokenChoices []map[string][]string

// describedRoutes returns the tokens of each route that the served description has.
func describedRoutes(t *testing.T, routes http.Handler) map[string]tokenChoices {
	t.Helper()
	document := decode[struct {
		Security tokenChoices
		Paths    map[string]map[string]struct{ Security tokenChoices }
	}](t, send(routes, "", "GET "+OpenAPIPath, ""))
	described := map[string]tokenChoices{}
	for path, operations := range document.Paths {
		for method, operation := range operations {
			if operation.Security == nil {
				operation.Security = document.Security
			}
			described[strings.ToUpper(method)+" "+path] = operation.Security
		}
	}
	return described
}

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	server := newServer(t)
	var served routeList
	server.addRoutes(&served)
	slices.Sort(served)
	described := slices.Sorted(maps.Keys(describedRoutes(t, server.Routes())))
	if len(served) == 0 || !slices.Equal(served, described) {
		t.Errorf("the daemon serves\n%q, but openapi.yaml has\n%q", served, described)
	}
}

func TestOpenAPINamesTheTokensThatARouteTakes(t *testing.T) {
	routes := newServer(t).Routes()
	for route, choices := range describedRoutes(t, routes) {
		for _, role := range []home.Role{"", home.Agent, home.Subscriber, home.Operator} {
			isNamed := slices.ContainsFunc(choices, func(choice map[string][]string) bool { return choice[string(role)+"Token"] != nil })
			status := send(routes, role, strings.ReplaceAll(route, "{id}", "x"), "").Code
			isLetIn := status != http.StatusUnauthorized && status != http.StatusForbidden
			if isLetIn != (isNamed || len(choices) == 0) {
				t.Errorf("%s answers the role %q with %d, but its description has %v", route, role, status, choices)
			}
		}
	}
}
