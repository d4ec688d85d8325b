package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	json "github.com/go-json-experiment/json/v1"
	"github.com/gorilla/websocket"
)

const (
	// slackSilence is how long a socket may be silent before it counts as dead. Slack pings several times a minute.
	slackSilence = time.Minute
	// recountAfter is how long a socket is kept that was not the app's only one. Slack tells their number only to a
	// new socket, and may have counted one of ours that was lost.
	recountAfter = time.Minute
)

var (
	errSlackShared   = errors.New("another program is connected as this app, and gets a share of its presses; give this daemon its own app")
	errSlackDisabled = errors.New("the app's Socket Mode has been turned off")
)

// slackFrame is what Socket Mode sends.
type slackFrame struct {
	Type        string
	Connections int    `json:"num_connections"` // in a hello
	Reason      string // in a disconnect
	EnvelopeID  string `json:"envelope_id"`
	Payload     json.RawMessage
}

type slackPress struct {
	Type      string
	User      struct{ ID string }
	Container struct {
		Channel string `json:"channel_id"`
		TS      string `json:"message_ts"`
	}
	Actions []struct{ Value string }
}

// socketURL returns a URL that is good for one connection, and is a secret until then.
func (a slackApp) socketURL(ctx context.Context) (string, error) {
	var opened struct{ URL string }
	if _, err := a.target.do(ctx, a.request("apps.connections.open", a.target.AppToken, struct{}{}, &opened)); err != nil {
		return "", fmt.Errorf("app_token: %w", err)
	}
	if strings.HasPrefix(a.target.URL, "https:") && !strings.HasPrefix(opened.URL, "wss:") {
		return "", errors.New("it offered a socket that is not encrypted")
	}
	return opened.URL, nil
}

// listen returns nil when the socket is due to be replaced.
func (a slackApp) listen(ctx context.Context, onPress func(press), onState func(error)) error {
	address, err := a.socketURL(ctx)
	if err != nil {
		return err
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: answerTimeout}
	conn, _, err := dialer.DialContext(ctx, address, nil) //nolint:bodyclose // The dialer has closed it.
	if err != nil {
		return explainTransportError(err, answerTimeout)
	}
	socketCtx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(socketCtx, func() { _ = conn.Close() })
	conn.SetReadLimit(maxAnswerBytes)
	pong := conn.PingHandler()
	conn.SetPingHandler(func(data string) error {
		return errors.Join(conn.SetReadDeadline(time.Now().Add(slackSilence)), pong(data))
	})

	for {
		frame, err := receiveFrame(conn)
		switch {
		case socketCtx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return explainTransportError(err, slackSilence)
		case frame.Type == "hello" && frame.Connections > 1:
			onState(errSlackShared)
			time.AfterFunc(recountAfter, hangUp)
		case frame.Type == "hello":
			onState(nil)
		case frame.Type == "disconnect" && frame.Reason == "link_disabled":
			return errSlackDisabled
		case frame.Type == "disconnect":
			return nil
		case frame.Type == "interactive":
			a.readPress(frame.Payload, onPress)
		}
	}
}

// receiveFrame acknowledges an envelope at once, since Slack allows three seconds for that.
func receiveFrame(conn *websocket.Conn) (frame slackFrame, err error) {
	if err := conn.SetReadDeadline(time.Now().Add(slackSilence)); err != nil {
		return frame, err
	}
	_, data, err := conn.ReadMessage()
	if err != nil {
		return frame, err
	}
	if err := json.Unmarshal(data, &frame); err != nil || frame.EnvelopeID == "" {
		return frame, err
	}
	if err := conn.SetWriteDeadline(time.Now().Add(answerTimeout)); err != nil {
		return frame, err
	}
	return frame, conn.WriteJSON(map[string]string{"envelope_id": frame.EnvelopeID})
}

// readPress passes over any other interaction, such as a shortcut.
func (a slackApp) readPress(payload json.RawMessage, onPress func(press)) {
	var pressed slackPress
	if json.Unmarshal(payload, &pressed) != nil || pressed.Type != "block_actions" || len(pressed.Actions) != 1 {
		return
	}
	onPress(press{
		user:    pressed.User.ID,
		message: messageID{Chat: pressed.Container.Channel, Message: pressed.Container.TS},
		data:    pressed.Actions[0].Value,
		answer: func(ctx context.Context, refusal string) error {
			if refusal == "" {
				return nil
			}
			text := slackEscape.Replace(refusal)
			arguments := map[string]string{"channel": pressed.Container.Channel, "user": pressed.User.ID, "text": text}
			return a.target.post(ctx, a.request("chat.postEphemeral", a.target.Token, arguments, nil))
		},
	})
}
