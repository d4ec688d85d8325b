package notify_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/daemon"
	"github.com/clearwatch/clearwatch/daemon/home"
	"github.com/clearwatch/clearwatch/daemon/notify"
	"github.com/clearwatch/clearwatch/internal/clock"
	"github.com/clearwatch/clearwatch/internal/devnet"
	"github.com/clearwatch/clearwatch/pipeline/job"
	"github.com/clearwatch/clearwatch/test/chattest"
	gt "github.com/clearwatch/clearwatch/test/guardtest"
	"github.com/clearwatch/clearwatch/verdict"
)

var payee = devnet.NewAccount("payee").Address

// rig is a real daemon, whose one target is a chat with buttons. Its wallet may spend 10 ETH a day, and never over 100.
type rig struct {
	t       *testing.T
	chat    chattest.Chat
	guard   *gt.Guard
	config  string
	logFile *os.File
}

// inBothChats runs a test against each stand-in. The tests only read the chain, so they can share its node.
func inBothChats(t *testing.T, node gt.Node, name string, test func(*rig)) {
	t.Run(name+" in telegram", func(t *testing.T) {
		t.Parallel()
		test(startRig(t, node, chattest.StartTelegram()))
	})
	t.Run(name+" in slack", func(t *testing.T) {
		t.Parallel()
		test(startRig(t, node, chattest.StartSlack()))
	})
}

func startRig(t *testing.T, node gt.Node, chat chattest.Chat) *rig {
	t.Cleanup(chat.Close)
	logFile, err := os.Create(filepath.Join(t.TempDir(), "log"))
	gt.Must(t, err)
	r := &rig{
		t:       t,
		chat:    chat,
		guard:   &gt.Guard{Home: home.Home(t.TempDir()), Clock: new(clock.Clock)},
		config:  gt.LocalConfig(node.URL, "{asset: native, per_day: 10, hard_cap: 100}") + "notify: [" + chat.Entry() + "]",
		logFile: logFile,
	}
	r.start()
	t.Cleanup(func() {
		r.stop()
		gt.Must(t, logFile.Close())
		for _, path := range []string{logFile.Name(), r.guard.Home.StorePath()} {
			content, err := os.ReadFile(path)
			gt.Must(t, err)
			if strings.Contains(string(content), chattest.Secret) {
				t.Errorf("a token shows in %s", path)
			}
		}
	})
	return r
}

func (r *rig) start() {
	log := slog.New(slog.NewTextHandler(r.logFile, &slog.HandlerOptions{Level: slog.LevelDebug}))
	options := daemon.Options{Roles: job.Stages, Clock: r.guard.Clock, Log: log}
	var err error
	r.guard.Daemon, err = daemon.StartWith(r.t.Context(), r.guard.Home, parseConfig(r.t, r.config), options)
	gt.Must(r.t, err)
	eventually(r.t, "the chat to be listened to", func() bool { return r.status().Buttons.Listening })
}

func (r *rig) stop() { gt.Must(r.t, r.guard.Stop()) }

func (r *rig) status() notify.Status { return targets(r.t, r.guard.Client(r.t, home.Operator))[0] }

func payment(to common.Address, ether int64) gt.Tx {
	return gt.Tx{To: to, Value: devnet.Units(ether, 18)}
}

// ask makes a request that must get a decision, and returns its verdict and its message.
func (r *rig) ask(request any, decision verdict.Decision) (*verdict.Verdict, chattest.Message) {
	r.t.Helper()
	v := r.guard.Check(r.t, request)
	if v.Decision != decision {
		r.t.Fatalf("got %s %+v, want %s", v.Decision, v.Findings, decision)
	}
	return v, r.await(v.ID, "")
}

// await returns the message about a verdict, once it starts with some words.
func (r *rig) await(verdictID, start string) (found chattest.Message) {
	r.t.Helper()
	isWanted := func(m chattest.Message) bool {
		return strings.Contains(m.Text, "\nVerdict "+verdictID) && strings.HasPrefix(m.Text, start)
	}
	eventually(r.t, "a message that starts with "+start, func() bool {
		messages := r.chat.Messages()
		i := slices.IndexFunc(messages, isWanted)
		if i >= 0 {
			found = messages[i]
		}
		return i >= 0
	})
	return found
}

func (r *rig) press(on chattest.Message, label string) {
	r.chat.Press(r.chat.Approver(), on, on.Data(label))
}

// refused makes a press, which must be answered with some words to its user alone.
func (r *rig) refused(user string, on chattest.Message, data, words string) {
	r.t.Helper()
	before := len(r.chat.Replies())
	r.chat.Press(user, on, data)
	eventually(r.t, "a refusal", func() bool { return len(r.chat.Replies()) > before })
	if reply := r.chat.Replies()[before]; reply.User != user || !strings.Contains(reply.Text, words) {
		r.t.Errorf("the reply is %+v, and lacks %q", reply, words)
	}
}

// decisions returns the operator's verdicts, newest first.
func (r *rig) decisions() []verdict.Verdict {
	r.t.Helper()
	answer, err := r.guard.Client(r.t, home.Operator).Get(r.t.Context(), "/v1/verdicts", map[string][]string{"source": {"operator"}})
	gt.Must(r.t, err)
	var page verdict.Page[verdict.Verdict]
	gt.Must(r.t, json.Unmarshal(answer, &page))
	return page.Items
}

// expect checks a message's buttons, and looks for each of some parts in its text.
func (r *rig) expect(m chattest.Message, labels string, parts ...string) {
	r.t.Helper()
	if got := strings.Join(m.Labels(), ", "); got != labels {
		r.t.Errorf("the buttons are %q, want %q, under %s", got, labels, m.Text)
	}
	for _, part := range parts {
		if !strings.Contains(m.Text, part) {
			r.t.Errorf("%q is missing from %s", part, m.Text)
		}
	}
}
