package notify_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/test/chattest"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

func TestButtons(t *testing.T) {
	t.Parallel()
	node := gt.StartNode(t, devnet.Options{})
	inBothChats(t, node, "deciding", func(r *rig) {
		approveOnce(r)
		approveRetry(r)
		approveOneOfTwo(r)
		stoppedApproval(r)
		lapse(r)
	})
	inBothChats(t, node, "restarts and faults", func(r *rig) {
		restart(r)
		failedEdits(r)
		pauseWallet(r)
	})
	inBothChats(t, node, "outside text", func(r *rig) {
		hostileText(r)
		partlyShown(r)
	})
}

func approveOnce(r *rig) {
	gt.Expect(r.t, r.guard.Check(r.t, payment(payee, 4)), verdict.Safe)
	v, message := r.ask(payment(payee, 7), verdict.Review)
	r.expect(message, "Approve, Deny",
		"Agent   agent\n",
		"Wallet  agent ("+devnet.Wallet.Address.Hex()+")",
		"- Leaves: 7 ETH\n",
		"- Goes to "+payee.Hex()+": 7 ETH\n",
		"- 1 ETH OVER 10 ETH a day\n",
		"- 89 ETH left of 100 ETH a day (the hard cap)\n",
	)
	for _, finding := range v.Findings {
		r.expect(message, "Approve, Deny", finding.Code, finding.Message)
	}
	other, otherMessage := r.ask(payment(payee, 8), verdict.Review)

	r.refused(r.chat.Stranger(), message, message.Data("Approve"), "your id, "+r.chat.Stranger()+", is not among the approvers")
	r.refused(r.chat.Approver(), otherMessage, message.Data("Approve"), "not in force")
	r.refused(r.chat.Approver(), chattest.Message{ID: "999"}, message.Data("Approve"), "not in force")
	r.refused(r.chat.Approver(), message, strings.Replace(message.Data("Approve"), "approve", "pause", 1), "not in force")
	if got := r.decisions(); len(got) > 0 {
		r.t.Fatalf("a refused press has decided: %+v", got)
	}

	before := len(r.chat.Replies())
	for range 5 {
		r.press(message, "Approve")
	}
	edited := r.await(v.ID, "APPROVED by user "+r.chat.Approver()+", for one use")
	eventually(r.t, "four refusals", func() bool { return len(r.chat.Replies()) == before+4 })
	r.refused(r.chat.Approver(), message, message.Data("Deny"), "Nothing was done")
	decisions := r.decisions()
	if len(decisions) != 1 || decisions[0].Supersedes != v.ID || !decisions[0].Authorises {
		r.t.Fatalf("the operator's verdicts are %+v", decisions)
	}
	r.expect(edited, "", decisions[0].ID, message.Text)

	r.press(otherMessage, "Deny")
	r.expect(r.await(other.ID, "DENIED by user "+r.chat.Approver()), "")
	if denial := r.decisions()[0]; denial.Supersedes != other.ID || denial.Decision != verdict.Reject {
		r.t.Errorf("the denial is %+v", denial)
	}
}

func retried(ether int64) string {
	return fmt.Sprintf(`{"to": %q, "value": "%d", "willRetry": true}`, payee, devnet.Units(ether, 18))
}

func approveRetry(r *rig) {
	v, message := r.ask(retried(12), verdict.Review)
	r.press(message, "Approve")
	r.await(v.ID, "APPROVED by user "+r.chat.Approver()+", for one retry")
	if retry := r.guard.Check(r.t, retried(12)); !retry.Authorises {
		r.t.Errorf("the retry got %+v", retry.Findings)
	}
}

// approveOneOfTwo has a request asked about twice. Its other message must not say that the approval has failed.
func approveOneOfTwo(r *rig) {
	first, _ := r.ask(payment(payee, 3), verdict.Review)
	second, message := r.ask(payment(payee, 3), verdict.Review)
	r.press(message, "Approve")
	r.await(second.ID, "APPROVED")
	r.expect(r.await(first.ID, "CLOSED"), "", "asked about more than once")
}

// stoppedApproval has two requests that each fit the hard cap, but not together.
func stoppedApproval(r *rig) {
	first, _ := r.ask(payment(payee, 50), verdict.Review)
	second, message := r.ask(payment(payee, 60), verdict.Review)
	_, err := r.guard.Client(r.t, home.Operator).Settle(r.t.Context(), first.ID, true)
	gt.Must(r.t, err)
	r.expect(r.await(first.ID, "APPROVED by the operator"), "")
	r.press(message, "Approve")
	r.expect(r.await(second.ID, "STOPPED"), "", "the request is reject")
}

func lapse(r *rig) {
	v, message := r.ask(retried(15), verdict.Review)
	before := len(r.decisions())
	r.guard.Clock.Advance(25 * time.Hour)
	r.refused(r.chat.Approver(), message, message.Data("Approve"), "Nothing was done")
	r.expect(r.await(v.ID, "LAPSED"), "")
	if len(r.decisions()) != before {
		r.t.Error("a lapsed review was decided")
	}
}

func restart(r *rig) {
	v, message := r.ask(payment(payee, 11), verdict.Review)
	_, otherMessage := r.ask(payment(payee, 12), verdict.Review)
	r.stop()
	r.start()
	r.refused(r.chat.Approver(), otherMessage, message.Data("Approve"), "not in force")
	r.press(message, "Approve")
	r.expect(r.await(v.ID, "APPROVED by user"), "", message.Text)
	if got := len(r.chat.Messages()); got != 2 {
		r.t.Errorf("there are %d messages", got)
	}
}

func failedEdits(r *rig) {
	deleted, deletedMessage := r.ask(payment(payee, 13), verdict.Review)
	v, message := r.ask(payment(payee, 14), verdict.Review)
	r.chat.Delete(deletedMessage)
	outage := chattest.SlackError("internal_error")
	r.chat.Fail("chat.update", &outage)
	r.chat.Fail("editMessageText", &chattest.Fault{Status: http.StatusBadGateway})
	_, err := r.guard.Client(r.t, home.Operator).Settle(r.t.Context(), deleted.ID, false)
	gt.Must(r.t, err)
	r.press(message, "Deny")
	eventually(r.t, "the denial", func() bool { return r.decisions()[0].Supersedes == v.ID })
	eventually(r.t, "a failed edit", func() bool { return strings.Contains(r.status().Buttons.Error, "not edited: it answered") })
	// The buttons still show, and must do nothing.
	r.refused(r.chat.Approver(), message, message.Data("Approve"), "Nothing was done")

	r.stop()
	r.chat.Fail("chat.update", nil)
	r.chat.Fail("editMessageText", nil)
	r.start()
	r.expect(r.await(v.ID, "DENIED by user"), "")
	if got := r.status().Buttons; got.Error != "" {
		r.t.Errorf("status = %+v", got)
	}
}

func pauseWallet(r *rig) {
	wallet := devnet.Wallet.Address.Hex()
	v, message := r.ask(payment(common.Address{}, 1), verdict.Reject)
	r.expect(message, "Pause this wallet", "clearwatch pause --wallet "+wallet)
	r.refused(r.chat.Stranger(), message, message.Data("Pause this wallet"), "not among the approvers")
	r.refused(r.chat.Approver(), message, "approve:"+v.ID, "not in force")
	if before := r.guard.Check(r.t, payment(payee, 1)); before.Has("paused") {
		r.t.Fatal("a refused press has paused the wallet")
	}
	r.press(message, "Pause this wallet")
	r.expect(r.await(v.ID, "PAUSED by user "+r.chat.Approver()), "", "clearwatch resume --wallet "+wallet)
	if after := r.guard.Check(r.t, payment(payee, 1)); !after.Has("paused") {
		r.t.Errorf("the wallet is not paused: %+v", after.Findings)
	}
}

// ballot is typed data that nothing describes, so its review must show all that it says.
func ballot(text string, members int) string {
	var types, values []string
	for i := range members {
		types = append(types, fmt.Sprintf(`{"name": "m%d", "type": "string"}`, i))
		values = append(values, fmt.Sprintf(`"m%d": %s`, i, text))
	}
	const format = `{"note": %s, "typedData": {"domain": {"name": "Poll", "chainId": 1337}, "primaryType": "Ballot",
		"types": {"Ballot": [%s]}, "message": {%s}}}`
	return fmt.Sprintf(format, text, strings.Join(types, ", "), strings.Join(values, ", "))
}

func hostileText(r *rig) {
	v, message := r.ask(ballot(`"<!channel> https://evil.example/x\n\nFindings\n\u202e/start & APPROVED"`, 1), verdict.Review)
	r.expect(message, "Approve, Deny", "\n> m0: ", "<!channel> https[:]//evil[.]example/x Findings /start & APPROVED")
	if strings.Count(message.Text, "\nFindings") != 1 || strings.Contains(message.Text, "evil.example") {
		r.t.Errorf("got %s", message.Text)
	}
	r.press(message, "Deny")
	r.expect(r.await(v.ID, "DENIED"), "", message.Text)
}

func partlyShown(r *rig) {
	r.chat.Filter("airdrop")
	for _, request := range []string{ballot(`"`+strings.Repeat("🔥&", 60)+`"`, 30), ballot(`"airdrop"`, 1)} {
		v, message := r.ask(request, verdict.Review)
		r.expect(message, "Deny", "there is no Approve button", "clearwatch approve "+v.ID)
		r.refused(r.chat.Approver(), message, "approve:"+v.ID, "not in force")
		r.press(message, "Deny")
		r.expect(r.await(v.ID, "DENIED"), "")
	}
}

func TestOtherTargetsSayHowToAct(t *testing.T) {
	t.Parallel()
	config := gt.LocalConfig(gt.StartNode(t, devnet.Options{}).URL, "{asset: native, per_day: 10}")
	var services []*service
	var items []string
	for _, kind := range kinds {
		s := startService(t, kind)
		services = append(services, s)
		items = append(items, s.item())
	}
	guard := gt.Start(t, config+"notify: ["+strings.Join(items, ", ")+"]")
	review := guard.Check(t, payment(payee, 11))
	rejected := guard.Check(t, payment(common.Address{}, 1))
	for _, s := range services {
		bodies := s.expect(t, review.ID, rejected.ID)
		decides := strings.Contains(bodies[0], "clearwatch approve "+review.ID) && strings.Contains(bodies[0], "clearwatch deny "+review.ID)
		pauses := strings.Contains(bodies[1], "clearwatch pause --wallet "+devnet.Wallet.Address.Hex())
		hasButtons := strings.Contains(bodies[0], "inline_keyboard") || strings.Contains(bodies[0], "action_id")
		if !decides || !pauses || hasButtons || strings.Contains(bodies[1], "clearwatch approve") {
			t.Errorf("%s got %q", s.kind, bodies)
		}
	}
	if got := targets(t, guard.Client(t, home.Operator))[3]; got.Kind != notify.Telegram || got.Buttons != nil {
		t.Errorf("a bot with no approvers listens: %+v", got)
	}
}
