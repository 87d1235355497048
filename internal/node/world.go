package node

import (
	"context"
	"log/slog"
	"runtime"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/bug"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// World is all that a node does outside itself and its database.
type World interface {
	// Now reads the node's monotonic clock. It must be the same clock as store.Options.Steady.
	Now() time.Time
	// At runs work at a time or soon after, and never within the call.
	At(at time.Time, work func())
	// Send makes an attempt, and calls done once with what came of it. It may block.
	Send(request outbound.Request, done func(webhook.Answer))
	// Ask does the same for a request to a provider.
	Ask(request store.ProviderRequest, done func(payment.Result))
}

// RealWorld is the World of a server: the machine's clock, goroutines and HTTP.
type RealWorld struct {
	Sender    outbound.Sender
	Providers ProviderClient
	Log       *slog.Logger
}

// Now implements World.
func (RealWorld) Now() time.Time { return time.Now() }

// At implements World.
func (RealWorld) At(at time.Time, work func()) {
	run := func() {
		growStack()
		work()
	}
	if wait := time.Until(at); wait > 0 {
		time.AfterFunc(wait, run)
	} else {
		go run()
	}
}

// growStack gives a new goroutine, in one step, the stack that an attempt or a round needs. Go would double it several
// times on the way, and adjust every frame each time, which cost a twentieth of an event's CPU time.
//
//go:noinline
func growStack() {
	var room [10 << 10]byte
	runtime.KeepAlive(&room)
}

// Send implements World.
func (w RealWorld) Send(request outbound.Request, done func(webhook.Answer)) {
	var answer webhook.Answer
	if err := bug.Try(func() { answer = w.Sender.Send(request) }); err != nil {
		w.Log.Error("an attempt failed with an internal error", "event", request.EventID, "error", err)
		answer.Error = "unreachable: the sender had an internal error; tell the operator"
	}
	done(answer)
}

// Ask implements World.
func (w RealWorld) Ask(request store.ProviderRequest, done func(payment.Result)) {
	var answer payment.Result
	if err := bug.Try(func() { answer = w.Providers.Ask(context.Background(), request) }); err != nil {
		w.Log.Error("a request to a provider failed with an internal error", "source", request.Source.ID, "error", err)
		answer = payment.Result{
			Request: request.Request, Failure: &payment.Failure{Message: "an internal error; see the server's log"},
		}
	}
	done(answer)
}
