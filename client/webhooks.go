package client

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// WebhookOutcome is what came of an event on an issue.
type WebhookOutcome string

// The outcomes. Only an event that was ignored or refused is judged again when it is delivered again.
const (
	WebhookIgnored    WebhookOutcome = "ignored" // it asks nothing of hangar
	WebhookRefused    WebhookOutcome = "refused" // it asks for what the repo's policy does not allow
	WebhookPending    WebhookOutcome = "pending"
	WebhookStarted    WebhookOutcome = "started"
	WebhookFollowedUp WebhookOutcome = "followed_up"
	WebhookCancelled  WebhookOutcome = "cancelled"
	WebhookFailed     WebhookOutcome = "failed" // it was allowed, and could not be done
)

// Webhook is one event that GitHub or Jira told of, with a good signature.
type Webhook struct {
	ID         string         `json:"id"`
	At         time.Time      `json:"at"`
	Source     string         `json:"source" enum:"github,jira"`
	Event      string         `json:"event" doc:"Such as labeled or comment_created"`
	Issue      string         `json:"issue,omitempty" doc:"Such as acme/shop#12 or SHOP-12"`
	URL        string         `json:"url,omitempty" doc:"The issue's"`
	By         string         `json:"by,omitempty" doc:"The account that did it, as a policy's trigger_by would have it"`
	Repo       string         `json:"repo,omitempty"`
	Outcome    WebhookOutcome `json:"outcome" enum:"ignored,refused,pending,started,followed_up,cancelled,failed"`
	Reason     string         `json:"reason,omitempty" doc:"Why it did nothing"`
	Job        string         `json:"job,omitempty"`
	Deliveries int            `json:"deliveries" doc:"How often it has arrived"`
	Unsaid     string         `json:"unsaid,omitempty" doc:"Why a comment about it, or about its job, is not on the issue"`
}

// Webhooks lists the last events, newest first. limit is from 1 to 1000. It is for admins.
func (c *Client) Webhooks(ctx context.Context, limit int) ([]Webhook, error) {
	var all []Webhook
	err := c.call(ctx, http.MethodGet, "/api/webhooks"+query("limit", fmt.Sprint(limit)), nil, &all)
	return all, err
}
