package notify

import (
	"context"
	"net/http"
	"strconv"
	"time"

	json "github.com/go-json-experiment/json/v1"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// event is the payload that Standard Webhooks recommends.
type event struct {
	Type      string          `json:"type"`
	Timestamp time.Time       `json:"timestamp"`
	Data      json.RawMessage `json:"data"`
	// Actions are the commands with which the operator can act on the alert.
	Actions []string `json:"actions"`
}

// postWebhook signs each attempt anew, since receivers refuse an old timestamp.
func (t Target) postWebhook(ctx context.Context, waiting entry, actions []string) error {
	body, err := json.Marshal(event{Type: "clearwatch.alert", Timestamp: waiting.alert.CreatedAt, Data: waiting.JSON, Actions: actions})
	if err != nil {
		return err
	}
	signer, err := standardwebhooks.NewWebhookRaw(t.Secret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(waiting.alert.ID, now, body)
	if err != nil {
		return err
	}
	header := http.Header{}
	header.Set(standardwebhooks.HeaderWebhookID, waiting.alert.ID)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return t.post(ctx, request{url: t.URL, header: header, body: body})
}
