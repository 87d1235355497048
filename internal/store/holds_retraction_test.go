package store

import (
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// startLongRetraction holds deliveries, and leaves a retraction with one event that it has yet to reach.
func (f *fixture) startLongRetraction() {
	f.t.Helper()
	f.addEndpoint("ep", webhook.EndpointSettings{})
	f.placeHold()
	for _, id := range numbered(StepSize + 1) {
		f.publish(id)
	}
	f.want(f.retract(webhook.RetractionRequest{}).Done, false)
}

func TestHoldStaysUntilARetractionIsDone(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.startLongRetraction()
		f.want(apperr.CodeOf(f.LiftHold(ctx, onLive)), apperr.CodeConflict)
		f.want(len(f.poll()), 0)
		f.finishJobs()
		f.publish("correction")
		f.liftHold()
		f.want(ids(f.poll()), "[correction]")
	})
}

func TestRetractionThatNeverEndsDoesNotKeepTheHoldForGood(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.startLongRetraction()
		f.advance(retractionPatience + time.Minute)
		f.liftHold()
		f.want(ok(f.Hold(ctx, webhook.Live))(f).Held, false)
	})
}
