package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/clearwatch/clearwatch/daemon/console"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/internal/devnet"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
)

// answerTo returns the text of a route, whatever its status.
func (w *watched) answerTo(token, path string) string {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.guard.URL+path, nil)
	gt.Must(w.t, err)
	// The API reads the first of these, and the console the second.
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set(console.SessionHeader, token)
	response, err := http.DefaultClient.Do(request)
	gt.Must(w.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	gt.Must(w.t, err)
	return string(text)
}

func TestAnswersOnEachInterface(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	fund(t, node, usdc, "<b>USD", 6)
	w := watch(t, node, fmt.Sprintf("limits: [{asset: %s, per_day: 100}]", usdc), "")
	buyer := w.guard.AddAgent(t, "buyer", wallet)
	other := w.guard.AddAgent(t, "other", heartbeat.Address)
	payment := gt.Call(usdc, transfer, friend, dollars(30))
	payment.From = wallet
	_, err := buyer.Check(t.Context(), gt.JSON(t, payment))
	gt.Must(t, err)
	node.Mined(t, payment)
	w.catchUp()

	hex := strings.ToLower(wallet.Hex())
	session := gt.ConsoleKey(t, w.guard.SignIn())
	for _, c := range []struct{ token, path, want string }{
		{buyer.Token, "/v1/budgets?wallet=agent", `"limit":"100","spent":"30","reserved":"0","left":"70"`},
		{buyer.Token, "/v1/spending?agent=buyer&by=agent", `"in":"0","out":"30"`},
		{other.Token, "/v1/budgets?wallet=" + hex, "only for its own wallets"},
		{other.Token, "/v1/spending?wallet=" + hex, "only for its own wallets"},
		{w.guard.Token(t, home.Subscriber), "/metrics", fmt.Sprintf(`kind="asset",period="day",wallet="%s"} 70`, wallet)},
		{session, "/", `<strong>70 &#34;&lt;b&gt;USD&#34;</strong> left`},
		{session, "/spending?" + url.Values{"wallet": {hex}, "since": {"24h"}}.Encode(), `<td>buyer</td>`},
		{session, "/spending", `<rect class="fees"`},
		{session, "/spending?since=never", "is not a time"},
	} {
		if got := w.answerTo(c.token, c.path); !strings.Contains(got, c.want) {
			t.Errorf("%s lacks %s: %.3000s", c.path, c.want, got)
		}
	}
	for _, path := range []string{"/v1/budgets", "/v1/spending", "/v1/spending?by=agent", "/metrics"} {
		if got := strings.ToLower(w.answerTo(other.Token, path)); strings.Contains(got, hex) || strings.Contains(got, "buyer") {
			t.Errorf("%s shows an agent another's wallet: %.3000s", path, got)
		}
	}
	w.tool("get_budgets", map[string]any{"wallet": "agent"}, `"left":"70"`)
}
