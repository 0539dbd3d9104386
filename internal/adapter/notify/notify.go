// Package notify sends notifications to Slack, Teams and webhooks.
package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sluice.dev/sluice/api/v1alpha1"
	"sluice.dev/sluice/internal/adapter/egress"
)

const notifyTimeout = 10 * time.Second

// Message is one notification. It is also the body that a Webhook gets.
type Message struct {
	// ID is the same for every attempt.
	ID        string               `json:"id"`
	Event     v1alpha1.NoticeEvent `json:"event"`
	Time      time.Time            `json:"time"`
	Namespace string               `json:"namespace"`
	// Either Rollout or Fleet is set.
	Rollout string `json:"rollout,omitempty"`
	Fleet   string `json:"fleet,omitempty"`
	Release string `json:"release,omitempty"`
	Text    string `json:"message"`
	// Action, By and Reason say who has requested what and why, if the notification is about a request.
	Action v1alpha1.Action `json:"action,omitempty"`
	By     string          `json:"by,omitempty"`
	Reason string          `json:"reason,omitempty"`
	// Link is the workflow's page in Temporal's UI, if its address is known.
	Link string `json:"link,omitempty"`
}

// Send sends a message once.
func Send(ctx context.Context, s egress.Sender, kind v1alpha1.ReceiverType, address, signingKey string, m Message) error {
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	body, err := json.Marshal(m.payload(kind))
	if err != nil {
		return fmt.Errorf("encode the message: %w", err)
	}
	var credentials egress.Credentials
	if kind == v1alpha1.ReceiverWebhook {
		credentials.Header = sign(signingKey, m.ID, time.Now(), body)
	}
	client := s.Client(egress.UserRequest, credentials)
	// A redirect would turn the POST into a GET, which would pass for delivery.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	status, _, err := egress.Send(ctx, client, address, string(body))
	switch {
	case status == 0:
		return err
	case status/100 != 2:
		return fmt.Errorf("the receiver answers %d", status)
	default:
		// It has been delivered, whatever became of the answer's body.
		return nil
	}
}

// sign returns the headers of the Standard Webhooks specification.
func sign(key, id string, now time.Time, body []byte) http.Header {
	secret := []byte(key)
	if encoded, ok := strings.CutPrefix(key, "whsec_"); ok {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			secret = decoded
		}
	}
	timestamp, mac := strconv.FormatInt(now.Unix(), 10), hmac.New(sha256.New, secret)
	mac.Write(append([]byte(id+"."+timestamp+"."), body...))
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
}

type object = map[string]any

// payload puts text only where the receiver shows it as it is.
func (m Message) payload(kind v1alpha1.ReceiverType) any {
	const open = "Open the workflow"
	happened := strings.Replace(strings.ToLower(string(m.Event)), "waitingforpromotion", "waiting for promotion", 1)
	title := fmt.Sprintf("Rollout %s/%s: %s", m.Namespace, m.Rollout, happened)
	if m.Fleet != "" {
		title = fmt.Sprintf("Fleet %s/%s: %s", m.Namespace, m.Fleet, happened)
	}
	switch kind {
	case v1alpha1.ReceiverSlack:
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
		blocks := []object{{"type": "section", "text": object{"type": "plain_text", "text": title + "\n" + m.Text, "emoji": false}}}
		if m.Link != "" {
			blocks = append(blocks, object{"type": "section", "text": object{"type": "mrkdwn", "text": "<" + escape(m.Link) + "|" + open + ">"}})
		}
		return object{"text": escape(title + ". " + m.Text), "mrkdwn": false, "blocks": blocks}
	case v1alpha1.ReceiverTeams:
		line := func(text, weight string) object {
			return object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": text, "weight": weight}}}
		}
		card := object{"type": "AdaptiveCard", "version": "1.4", "body": []object{line(title, "Bolder"), line(m.Text, "Default")}}
		if m.Link != "" {
			card["actions"] = []object{{"type": "Action.OpenUrl", "title": open, "url": m.Link}}
		}
		return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}}}
	default:
		return m
	}
}
