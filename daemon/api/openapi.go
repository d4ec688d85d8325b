package api

import (
	_ "embed"
	"fmt"
	"net/http"
	"reflect"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/clearwatch/clearwatch/daemon/agents"
	"github.com/clearwatch/clearwatch/daemon/settings"
	"github.com/clearwatch/clearwatch/internal/authority"
	"github.com/clearwatch/clearwatch/internal/policy"
	"github.com/clearwatch/clearwatch/store"
	"github.com/clearwatch/clearwatch/verdict"
	"github.com/clearwatch/clearwatch/watchers/reverify"
)

// OpenAPIPath serves the OpenAPI description of the routes under /v1.
const OpenAPIPath = "/v1/openapi.json"

// openAPIText has the routes and what they take. The schemas of their answers are made from answerTypes, so they cannot fall behind.
//
//go:embed openapi.yaml
var openAPIText []byte

// answerTypes gives each type that a route answers with the name by which openAPIText refers to it.
var answerTypes = map[reflect.Type]string{
	reflect.TypeFor[verdict.Verdict]():               "Verdict",
	reflect.TypeFor[verdict.List[verdict.Verdict]](): "VerdictPage",
	reflect.TypeFor[verdict.Page[verdict.Alert]]():   "AlertPage",
	reflect.TypeFor[verdict.Status]():                "VerdictState",
	reflect.TypeFor[verdict.Budgets]():               "Budgets",
	reflect.TypeFor[verdict.Spending]():              "Spending",
	reflect.TypeFor[verdict.Allowances]():            "Allowances",
	reflect.TypeFor[Status]():                        "Status",
	reflect.TypeFor[PauseState]():                    "PauseState",
	reflect.TypeFor[store.Audit]():                   "Audit",
	reflect.TypeFor[reverify.Report]():               "ReverifyReport",
	reflect.TypeFor[AgentList]():                     "AgentList",
	reflect.TypeFor[agents.Agent]():                  "Agent",
	reflect.TypeFor[agents.Issued]():                 "AgentWithToken",
	reflect.TypeFor[authority.Book]():                "Delegations",
	reflect.TypeFor[authority.Grant]():               "Grant",
	reflect.TypeFor[authority.Request]():             "DelegationRequest",
	reflect.TypeFor[policy.Party]():                  "Party",
	reflect.TypeFor[settings.Report]():               "ConfigReport",
	reflect.TypeFor[settings.Plan]():                 "TrustPlan",
}

var openAPI = sync.OnceValues(func() (object, error) {
	var written object
	if err := yaml.Unmarshal(openAPIText, &written); err != nil {
		return nil, fmt.Errorf("read openapi.yaml: %w", err)
	}
	schemas := schemaSet{names: answerTypes, byName: object{}}
	for answer := range answerTypes {
		schemas.of(answer)
	}
	document := object{"components": object{"schemas": schemas.byName}}
	merge(document, written)
	return document, nil
})

func describeAPI(*http.Request) (any, error) { return openAPI() }

// merge adds the members of extra to base, at every depth. This is how a made schema gets its descriptions.
func merge(base, extra object) {
	for name, value := range extra {
		inner, isInBase := base[name].(object)
		added, isObject := value.(object)
		if isInBase && isObject {
			merge(inner, added)
		} else {
			base[name] = value
		}
	}
}
