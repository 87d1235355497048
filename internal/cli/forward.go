package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/tool/courier"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The wait after a handler's failure doubles from the first to the longest.
const (
	firstForwardWait   = 500 * time.Millisecond
	longestForwardWait = 10 * time.Second
)

// A relay carries a feed to a developer's handler, one event at a time.
type relay struct {
	feed    *follower
	handler *forwarder
	tries   uint // the refusals after which an event is passed over; 0 for never
	wait    func(context.Context, time.Duration)
}

// forwarded is what became of one event.
type forwarded struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	shownAnswer
	Skipped string `json:"skipped,omitzero"`
	After   string `json:"after,omitzero"` // the cursor just past this event
}

// worthSending reports whether an event has anything left to send. An erased event has not, unless it still has its
// payment's fields; the server sends those events too.
func worthSending(head webhook.Head) bool { return !head.Erased || head.Payment != nil }

func (r *relay) run(ctx context.Context, hasStart bool) error {
	if !hasStart {
		if err := r.feed.skipToEnd(ctx); err != nil {
			return onlyIf(ctx.Err() == nil, err)
		}
	}
	r.feed.remark("Forwarding the events of %s to %s, from %s", r.feed.tenant, r.handler.Address(), r.feed.resumeFlag())
	err := r.feed.follow(ctx, func(body json.RawMessage, next string) error { return r.forward(ctx, body, next) })
	// A 422 means that the server does not know the position, so there is no use in offering it again.
	if statusOf(err) != http.StatusUnprocessableEntity {
		r.feed.remark("To go on from here, add %s", r.feed.resumeFlag())
	}
	return err
}

func (r *relay) forward(ctx context.Context, body []byte, next string) error {
	event, err := webhook.ParseEnvelope(body)
	if err != nil {
		return err
	}
	result, outcome := forwarded{ID: event.ID, Type: event.Type, Skipped: "erased", After: next}, "not sent"
	if worthSending(event.Head) {
		got, err := r.sendUntilTaken(ctx, event.ID, body)
		if err != nil {
			return err
		}
		result.shownAnswer, result.Skipped, outcome =
			showAnswer(got), onlyIf(!got.Accepted(), "refused"), "got "+got.String()
		if !got.Accepted() {
			r.feed.remark("Passing over %s. `chasqui events replay %[1]s --forward …` sends it again.", event.ID)
		}
	}
	return r.feed.say(result, "%s  %s  (--after %s)", headline(event.Head), outcome, next)
}

// sendUntilTaken sends an event until the handler accepts it, or has refused it as often as --tries allows. A request
// that gets no answer does not count, so no event is skipped while the handler is down.
func (r *relay) sendUntilTaken(ctx context.Context, eventID string, body []byte) (courier.Answer, error) {
	var refusals uint
	for gap, last := firstForwardWait, -1; ; gap = min(2*gap, longestForwardWait) {
		got := r.handler.post(ctx, eventID, body)
		if got.Status != 0 {
			refusals++
		}
		if got.Accepted() || r.tries > 0 && refusals == r.tries {
			return got, nil
		}
		if ctx.Err() == nil && got.Status != last {
			// Whoever finds the process killed resumes from the last position printed, so none may lie past this event.
			r.feed.remark("%s got %s. Trying again, and later events wait; to pass over it, start again with --tries 1 %s",
				eventID, got, r.feed.resumeFlag())
		}
		last = got.Status
		if r.wait(ctx, gap); ctx.Err() != nil {
			return got, ctx.Err()
		}
	}
}

// forwardOne sends a stored event to a developer's handler, once.
func (s *session) forwardOne(ctx context.Context, target *eventArgument, handler *forwarder) error {
	defer handler.Close()
	stored, err := callAt[webhook.Event](ctx, s, http.MethodGet, target, "", nil)
	if err != nil {
		return err
	}
	if stored.RetractionID != "" {
		return fmt.Errorf("%s was retracted by %s, so it is never sent again", stored.ID, stored.RetractionID)
	}
	body, err := callAt[json.RawMessage](ctx, s, http.MethodGet, target, "/body", nil)
	if err != nil {
		return err
	}
	event, err := webhook.ParseEnvelope(body)
	if err != nil {
		return err
	}
	if !worthSending(event.Head) {
		return fmt.Errorf("the payload of %s has been erased, so it cannot be sent again", event.ID)
	}
	got := handler.post(ctx, event.ID, body)
	if err := s.say(forwarded{ID: event.ID, Type: event.Type, shownAnswer: showAnswer(got)}, "%s  got %s",
		headline(event.Head), got); err != nil || got.Accepted() {
		return err
	}
	return fmt.Errorf("%s did not take %s", handler.Address(), event.ID)
}

// newCourier checks the flags of a command that posts to a developer's handler. Its timeout has no upper
// bound, since a handler may stand at a breakpoint.
func newCourier(flag, url, secret string, timeout webhook.Duration) (*courier.Courier, error) {
	address, err := webhook.ParseURL(flag, url)
	switch {
	case err != nil:
		return nil, err
	case secret == "":
		return nil, apperr.Invalid("secret",
			"is required with --%s: give the one that the receiver verifies with", flag)
	case timeout <= 0:
		return nil, apperr.Invalid("timeout", "must be positive")
	}
	return courier.New(address, timeout.Std(), "Chasqui-CLI"), nil
}

// shownAnswer is a handler's answer in JSON.
type shownAnswer struct {
	Accepted bool   `json:"accepted"`
	Status   int    `json:"status,omitzero"`
	Error    string `json:"error,omitzero"`
}

func showAnswer(a courier.Answer) shownAnswer { return shownAnswer{a.Accepted(), a.Status, a.Text} }

type forwardFlags struct {
	Forward string           `placeholder:"URL" help:"Post from this machine to a development handler. A read key is enough, and nothing changes on the server."`
	Secret  string           `placeholder:"SECRET" help:"With --forward: the whsec_ secret that the handler verifies with, or a whsk_ private key. It need not be an endpoint's."`
	Timeout webhook.Duration `default:"15s" help:"With --forward: for each request."`
}

// A forwarder signs stored events afresh, and posts them to a developer's handler.
type forwarder struct {
	*courier.Courier
	signer courier.Signer
}

// newForwarder checks the flags and returns the forwarder that they describe, or nil without --forward.
func (f forwardFlags) newForwarder(ctx context.Context, s *session) (*forwarder, error) {
	if f.Forward == "" {
		if f.Secret != "" {
			return nil, apperr.Invalid("secret", "applies only with --forward")
		}
		return nil, nil
	}
	handler, err := newCourier("forward", f.Forward, f.Secret, f.Timeout)
	if err != nil {
		return nil, err
	}
	signer, err := courier.NewSigner(f.Secret)
	if err != nil {
		return nil, err
	}
	key, err := get[webhook.Key](ctx, s, "/v1/key", nil)
	if err == nil && key.Scope == webhook.ScopeSupport {
		err = apperr.Invalid("forward",
			"needs a key of the scope read or full: a support key is not shown events' data")
	}
	return &forwarder{handler, signer}, err
}

func (f *forwarder) post(ctx context.Context, eventID string, body []byte) courier.Answer {
	return f.Post(ctx, f.signer.Sign(eventID, body, time.Now()))
}
