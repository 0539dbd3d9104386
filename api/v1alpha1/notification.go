package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NoticeEvent is something that receivers can be told of.
// +kubebuilder:validation:Enum=Started;Judged;WaitingForPromotion;Requested;Stalled;Aborted;Succeeded
type NoticeEvent string

// The values of NoticeEvent.
const (
	EventStarted   NoticeEvent = "Started"
	EventJudged    NoticeEvent = "Judged"
	EventWaiting   NoticeEvent = "WaitingForPromotion"
	EventRequested NoticeEvent = "Requested"
	EventStalled   NoticeEvent = "Stalled"
	EventAborted   NoticeEvent = "Aborted"
	EventSucceeded NoticeEvent = "Succeeded"
)

// ReceiverType is the format that a receiver takes.
// +kubebuilder:validation:Enum=Slack;Teams;Webhook
type ReceiverType string

// The values of ReceiverType.
const (
	ReceiverSlack   ReceiverType = "Slack"
	ReceiverTeams   ReceiverType = "Teams"
	ReceiverWebhook ReceiverType = "Webhook"
)

// Receiver is somewhere to send notifications.
// +kubebuilder:validation:XValidation:rule="(self.type == 'Webhook') == has(self.signingKey)",message="a Webhook needs a signingKey, and the other types take none"
type Receiver struct {
	// Name is its name in status.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$`
	Name string `json:"name"`
	// Type is Slack for an incoming webhook, Teams for a workflow's, or Webhook for signed JSON.
	Type ReceiverType `json:"type"`
	// URL names the key of a Secret that holds the address to POST to.
	URL SecretKeyRef `json:"url"`
	// SigningKey names the key of a Secret that holds the signing key of a Webhook.
	// +optional
	SigningKey *SecretKeyRef `json:"signingKey,omitempty"`
	// Events are those to send. The default is all.
	// +kubebuilder:validation:MaxItems=7
	// +listType=set
	// +optional
	Events []NoticeEvent `json:"events,omitempty"`
}

// Outbox is the last notices, and how far each receiver has got with them.
type Outbox struct {
	// Notices are oldest first.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Notices []Notice `json:"notices,omitempty"`
	// Receivers holds an entry for each one in spec.notify.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=name
	// +optional
	Receivers []Delivery `json:"receivers,omitempty"`
}

// Notice is one thing that has happened.
type Notice struct {
	// Number counts a Rollout's notices from 1.
	Number int64 `json:"number"`
	// Key distinguishes it from other notices of the same event.
	Key string `json:"key"`
	// Event is what has happened.
	Event NoticeEvent `json:"event"`
	// Release is the ID of the release that it is about, if any.
	// +optional
	Release string `json:"release,omitempty"`
	// Message says what and why.
	Message string `json:"message"`
	// Action is the request that it is about, if somebody has made one.
	// +optional
	Action Action `json:"action,omitempty"`
	// By is who made that request.
	// +optional
	By string `json:"by,omitempty"`
	// Reason is the reason that they gave.
	// +optional
	Reason string `json:"reason,omitempty"`
	// At is when it happened.
	At metav1.Time `json:"at"`
}

// Delivery is how far one receiver has got.
type Delivery struct {
	// Name is the receiver's name.
	Name string `json:"name"`
	// Done is the number of the last notice that it has received, or does not need.
	Done int64 `json:"done"`
	// Attempts counts the failed deliveries since then.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// Failure is the error of the last one.
	// +optional
	Failure string `json:"failure,omitempty"`
	// RetryAt is when to try again.
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
}
