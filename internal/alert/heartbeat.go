package alert

import (
	"context"
	"errors"
	"net/url"
	"sync/atomic"
	"time"
)

// HeartbeatEvery is how often Beat is to be called.
const HeartbeatEvery = time.Minute

var errLongHold = errors.New("live has been on hold for longer than --failing-after")

// Heartbeat fetches a monitor's URL while the node can store and deliver.
type Heartbeat struct {
	Options
	URL *url.URL
	// Works returns why the node cannot store or deliver, as far as it knows without trying.
	Works func(context.Context) error

	hasStopped atomic.Bool
}

// Beat fetches the URL if all works, and logs when the heartbeat stops or resumes.
func (h *Heartbeat) Beat(ctx context.Context) {
	err := h.check(ctx)
	if err == nil {
		// Going through the egress proxy proves that too, even when there is nothing to deliver.
		err = h.Caller.call(ctx, request{url: h.URL, needsProxy: true})
	}
	switch {
	case ctx.Err() != nil || h.hasStopped.Swap(err != nil) == (err != nil):
	case err != nil:
		h.Log.Error("no heartbeat reaches --heartbeat-url; trying again each minute", "error", err)
	default:
		h.Log.Info("the heartbeat has resumed")
	}
}

// check lets a short hold pass, since someone is at work then. One that lasts may have been forgotten, and a monitor
// must not show green while nothing is delivered.
func (h *Heartbeat) check(ctx context.Context) error {
	if err := h.Works(ctx); err != nil {
		return err
	}
	heldFor, err := h.Store.RecordHeartbeat(ctx)
	if err == nil && heldFor >= h.Store.FailingAfter() {
		return errLongHold
	}
	return err
}
