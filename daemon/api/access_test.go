package api

import (
	"context"
	"encoding/base64"
	"net"
	"net/http"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/home"
)

func TestATokenComesAsBearerOrAsThePasswordOfBasic(t *testing.T) {
	token := tokens[home.Agent]
	basic := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	handler := newAccess(t, noRateLimit).Only(answerOK, home.Agent)
	for name, tc := range map[string]struct {
		authorization string
		want          int
	}{
		"Bearer":                  {authorization: "Bearer " + token, want: 200},
		"bearer in lower case":    {authorization: "bearer " + token, want: 200},
		"the password of Basic":   {authorization: basic("anyone:" + token), want: 200},
		"the user of Basic":       {authorization: basic(token + ":"), want: 401},
		"no scheme":               {authorization: token, want: 401},
		"an empty token":          {authorization: "Bearer ", want: 401},
		"the start of a token":    {authorization: "Bearer " + token[:len(token)-1], want: 401},
		"a token with more to it": {authorization: "Bearer " + token + "x", want: 401},
	} {
		r := newRequest("", "GET /v1/status", nil)
		r.Header.Set("Authorization", tc.authorization)
		if answer := serve(handler, r); answer.Code != tc.want {
			t.Errorf("%s gives %d, want %d", name, answer.Code, tc.want)
		}
	}
}

// These requests go straight to the handler, so none of the names and addresses is dialled.
func TestAForeignHostOrOriginIsForbidden(t *testing.T) {
	handler := SameSite(answerOK, []string{"guard.example"})
	ownAddress := &net.TCPAddr{IP: net.ParseIP("192.0.2.1"), Port: 7730}
	for name, tc := range map[string]struct {
		host   string
		origin string
		want   int
	}{
		"localhost":                       {host: "localhost:7730", want: 200},
		"loopback":                        {host: "127.0.0.1:7730", want: 200},
		"the machine's own address":       {host: "192.0.2.1:7730", want: 200},
		"a name in hosts":                 {host: "guard.example:7730", want: 200},
		"its own origin behind a proxy":   {host: "guard.example", origin: "https://guard.example", want: 200},
		"another address":                 {host: "192.0.2.2:7730", want: 403},
		"another name":                    {host: "other.example:7730", want: 403},
		"a name that starts as localhost": {host: "localhost.other.example", want: 403},
		"another site's origin":           {host: "localhost:7730", origin: "https://other.example", want: 403},
		"another port's origin":           {host: "localhost:7730", origin: "http://localhost:3000", want: 403},
		"an opaque origin":                {host: "localhost:7730", origin: "null", want: 403},
	} {
		r := newRequest("", "GET /healthz", nil)
		r = r.WithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, ownAddress))
		r.Host = tc.host
		if tc.origin != "" {
			r.Header.Set("Origin", tc.origin)
		}
		if answer := serve(handler, r); answer.Code != tc.want {
			t.Errorf("%s gives %d, want %d", name, answer.Code, tc.want)
		}
	}
}
