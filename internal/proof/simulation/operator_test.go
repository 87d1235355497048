package simulation

import (
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// operate does one of the things that an operator can do.
func (w *world) operate() {
	t := pick(w, pick(w, w.tenants...), pick(w, w.tenants[:2]...))
	e := pick(w, t.endpoints...)
	if e.deleted {
		return
	}
	// A shop must hear of every payment, so its events are not dismissed and it is not deleted.
	isShop := t.provider != nil
	switch roll := w.IntN(20); {
	case roll < 4:
		w.replay(e)
	case roll < 7 && !isShop:
		w.dismiss(e)
	case roll < 7:
		t.provider.operate()
	case roll < 10:
		since := w.dbNow().Add(-w.upTo(pick(w, burstLength, w.polls(stormPolls))))
		w.recover(e, since, pick(w, time.Time{}, since.Add(w.upTo(w.dbNow().Sub(since)))))
	case roll < 12:
		w.configure(e, "pause", setStatus(webhook.Paused))
		w.after(w.upTo(pick(w, burstLength, w.polls(30))), func() {
			w.configure(e, "resume", setStatus(webhook.Active))
		})
	case roll < 14:
		w.configure(e, "resume", setStatus(webhook.Active))
	case roll < 16:
		w.configure(e, "reorder", func(s *webhook.EndpointSettings) { s.Ordered = !s.Ordered })
	case roll < 17 && !w.isLargeShop(t):
		w.configure(e, "change limits", w.randomLimits)
	case roll < 18:
		w.configure(e, "change schedule", func(s *webhook.EndpointSettings) { s.Schedule = w.randomSchedule() })
	case roll < 19:
		w.configure(e, "disable", setStatus(webhook.Disabled))
	case !isShop:
		w.replace(e)
	}
}

// command goes through a node that is awake, and reports whether it was committed.
// The operator may not know, but the checks do.
func (w *world) command(t *tenant, name, subject string, give func(*store.Store) error) (committed bool) {
	p := pick(w, w.nodes...)
	if p.dead() || p.frozen() {
		return false
	}
	w.followFeed(t)
	commits := w.commits
	err := give(p.store)
	w.expect(err, apperr.CodeConflict, apperr.CodeNotFound)
	if committed = w.commits > commits; committed {
		w.counts["command: "+name]++
	}
	w.tracef("%s %s through node %d; committed: %t", name, subject, p.number, committed)
	return committed
}

func setStatus(status webhook.EndpointStatus) func(*webhook.EndpointSettings) {
	return func(s *webhook.EndpointSettings) { s.Status = status }
}

func (w *world) configure(e *endpoint, name string, change func(*webhook.EndpointSettings)) bool {
	settings := e.settings
	change(&settings)
	committed := w.command(e.tenant, name, e.id, func(s *store.Store) error {
		_, err := s.UpdateEndpoint(ctx, e.tenant.act(), e.id,
			func(config store.EndpointConfig) (store.EndpointConfig, error) {
				if config.Status != e.settings.Status {
					w.failf("outcome: %s is %s, and must be %s", e.id, config.Status, e.settings.Status)
				}
				config.EndpointSettings = settings
				return config, nil
			})
		return err
	})
	if committed {
		e.apply(settings, w.now)
		w.tracef("%s is now %s", e.id, e.describe())
	}
	return committed
}

// replace deletes an endpoint, and adds another.
func (w *world) replace(e *endpoint) {
	if w.command(e.tenant, "delete endpoint", e.id, func(s *store.Store) error {
		return s.DeleteEndpoint(ctx, e.tenant.act(), e.id)
	}) {
		e.deleted = true
		e.apply(e.settings, w.now)
		w.command(e.tenant, "create endpoint", "", func(s *store.Store) error {
			w.addEndpoint(e.tenant, s)
			return nil
		})
	}
}

// target picks the event of a command, with its deliveries refreshed. It prefers the recent and the troubled.
func (w *world) target(e *endpoint) *event {
	t := e.tenant
	if w.followFeed(t); len(t.events) == 0 {
		return nil
	}
	chosen := pick(w, t.events[max(len(t.events)-pick(w, 10, len(t.events)), 0):]...)
	if e.last != nil && w.oneIn(2) {
		chosen = e.last.delivery.event
	}
	w.checkStored(chosen)
	return chosen
}

func (w *world) replay(e *endpoint) {
	chosen, only := w.target(e), pick(w, e.id, "")
	if chosen == nil || !w.command(e.tenant, "replay", chosen.ID+" "+only, func(s *store.Store) error {
		_, err := s.Replay(ctx, e.tenant.act(), chosen.ID, webhook.Replay{EndpointID: only})
		return err
	}) {
		return
	}
	if only != "" && chosen.deliveryTo(e) == nil {
		w.addDelivery(chosen, e).place = e.tenant.nextPlace()
	}
	for _, d := range chosen.deliveries {
		if (only == "" || d.to == e) && !d.to.closed() {
			w.obey(d, replay)
		}
	}
	w.checkStored(chosen)
}

func (w *world) dismiss(e *endpoint) {
	chosen, only := w.target(e), pick(w, e.id, "")
	if chosen == nil || !w.command(e.tenant, "dismiss", chosen.ID+" "+only, func(s *store.Store) error {
		_, err := s.Dismiss(ctx, e.tenant.act(), chosen.ID, only)
		return err
	}) {
		return
	}
	for _, d := range chosen.deliveries {
		if only == "" || d.to == e {
			w.obey(d, dismiss)
		}
	}
	w.checkStored(chosen)
}

func (w *world) recover(e *endpoint, since, until time.Time) bool {
	w.followFeed(e.tenant)
	missed := w.refreshUndelivered(e.deliveries)
	if !w.command(e.tenant, "recover", sprint(e.id, since, until), func(s *store.Store) error {
		_, err := s.Recover(ctx, e.tenant.act(), e.id,
			webhook.Recovery{Since: webhook.Time(since), Until: webhook.Time(until)}, nil)
		return err
	}) {
		return false
	}
	inBackground := len(missed) >= store.StepSize
	if inBackground {
		w.counts["recoveries of several steps"]++
		for _, d := range e.deliveries {
			d.loosen()
		}
	}
	for _, d := range missed {
		switch at := d.event.acceptedAt; {
		case at.Before(since) || !until.IsZero() && !at.Before(until):
		case inBackground && !d.sending:
			d.owed, d.dueBy, e.busyUntil = true, w.now, latest(e.busyUntil, w.now)
		default:
			w.obey(d, resend)
		}
	}
	return true
}

// refreshUndelivered returns those of the deliveries that a recovery or a watch can send again.
func (w *world) refreshUndelivered(deliveries []*delivery) []*delivery {
	return slices.DeleteFunc(slices.Clone(deliveries), func(d *delivery) bool {
		if d.resendable() || d.loose {
			w.refresh(d)
		}
		return !d.resendable()
	})
}

// calmDown ends the faults, heals receivers and providers, and resumes what is paused. It sends nothing again.
func (w *world) calmDown() {
	w.removeTraps()
	for _, p := range w.providers {
		p.mood = answering
	}
	for _, t := range w.tenants {
		for _, e := range t.endpoints {
			if e.temper = healthy; !e.deleted {
				w.persist(func() bool { return w.configure(e, "resume", openWide) })
			}
		}
	}
}

func (w *world) removeTraps() {
	for _, p := range w.nodes {
		p.trap = nil
	}
}

func openWide(s *webhook.EndpointSettings) {
	s.Status, s.RateLimit, s.MaxInFlight = webhook.Active, nil, new(200)
}

// persist repeats a command until it has been committed.
func (w *world) persist(give func() (committed bool)) {
	if !give() {
		w.errands++
		w.after(clientPatience, func() {
			w.errands--
			w.persist(give)
		})
	}
}
