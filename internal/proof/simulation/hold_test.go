package simulation

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// liveThroughAHold holds one environment while events come and nodes fail, and then lifts the hold. All that has waited
// must then go out, even if the node that lifts it dies before it has told every lane.
func (w *world) liveThroughAHold() {
	t := w.tenants[0]
	act := store.Action{Tenant: webhook.Tenant{Env: t.name.Env}}
	lift := func() bool {
		w.troubleUntil = latest(w.troubleUntil, w.now.Add(clientPatience))
		return w.command(t, "lift the hold", "", func(s *store.Store) error {
			w.heldAt = time.Time{}
			return s.LiftHold(ctx, act)
		})
	}
	w.persist(func() (answered bool) {
		w.command(t, "hold", "", func(s *store.Store) error {
			_, _, err := s.PlaceHold(ctx, act)
			answered = err == nil
			return err
		})
		if answered {
			w.stayOnHold(lift)
		}
		return answered
	})
	w.runToRest(w.unfinishedDelivery)
}

func (w *world) stayOnHold(lift func() (committed bool)) {
	length := 2*claimLife + w.polls(auditPolls)
	w.heldAt, w.troubleUntil = w.now, latest(w.troubleUntil, w.now.Add(length))
	for range 5 {
		w.after(w.upTo(length), w.publish)
	}
	w.after(w.upTo(length), func() {
		if p := pick(w, w.nodes...); !p.dead() {
			pick(w, (*process).crash, (*process).freeze, (*process).partition)(p)
		}
	})
	w.errands++
	w.after(length, func() {
		w.errands--
		w.persist(func() bool {
			if w.oneIn(3) {
				crash := fault{name: crashAfterCommit, effect: (*process).crash, atCommit: true, commits: true}
				pick(w, w.nodes...).trap = &trap{fault: crash}
			}
			defer w.removeTraps()
			return lift()
		})
	})
}

// checkHold fails if an attempt starts during a hold, unless it can have been leased before that.
func (w *world) checkHold(r *request) {
	held := !w.heldAt.IsZero() && r.delivery.to.tenant.name.Env == w.tenants[0].name.Env
	if held && w.now.Sub(w.heldAt) > claimLife {
		w.failf("hold: %s is sent during a hold", r.delivery)
	}
}
