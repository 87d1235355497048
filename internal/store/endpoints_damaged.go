package store

import (
	"cmp"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// An endpoint whose stored settings cannot be read must not stop its tenant's other endpoints. It counts as paused and
// as wanting every event. So the tenant's events are still accepted, and they wait for this endpoint until it is given
// new settings.

// standIn returns the configuration of an endpoint whose own cannot be read.
func standIn(deleted bool) (config EndpointConfig) {
	if config.Status = webhook.Paused; deleted {
		config.Status = webhook.Disabled
	}
	return config
}

// checkIntact refuses what needs the settings of an endpoint that is damaged.
func (e *Endpoint) checkIntact() error {
	if e.Damage != nil {
		return apperr.Errorf(apperr.CodeConflict, "the endpoint %s has %s", e.ID, webhook.DamagedEndpoint)
	}
	return nil
}

// noteDamage makes a damaged endpoint count as failing once events wait for it, so that the operator gets the alarm.
func (t *Txn) noteDamage(q *queue) {
	e := q.endpoint
	if e.Damage == nil || e.deleted || q.Waiting == 0 {
		return
	}
	if q.Health.FailingSince.IsZero() {
		t.store.options.Log.Error("an endpoint has "+webhook.DamagedEndpoint+"; a PUT replaces them",
			"environment", e.Tenant.Env, "tenant", e.Tenant.ID, "endpoint", e.ID, "error", e.Damage)
	}
	q.LastFailure, q.Health.FailingSince = webhook.DamagedEndpoint, pace.Sooner(q.Health.FailingSince, t.Now)
}

// dismissUnwanted takes a step through what has been kept for a damaged endpoint, and dismisses the deliveries that
// its new settings would not have made. It moves rest past them, and reports whether they were the last.
func (t *Txn) dismissUnwanted(e *Endpoint, config EndpointConfig, rest *stamp.Span) (done bool, err error) {
	if len(config.EventTypes)+len(config.Filter) == 0 {
		return true, nil
	}
	conditions, err := delivery.NewFilter(config.Filter)
	if err != nil {
		return false, err
	}
	list, err := t.nextDeliveries(e.Ref, *rest, delivery.Waiting)
	if err != nil {
		return false, err
	}
	var events database.Args
	untried := map[stamp.Stamp]*delivery.Delivery{}
	for _, d := range list {
		if rest.Low = d.Event + 1; d.Attempts == 0 && d.Trigger == webhook.BySchedule {
			untried[d.Event] = d
			events.Add(d.Event)
		}
	}
	mended := &tenant{routes: []route{{endpoint: e.Ref, types: config.EventTypes, filter: conditions}}}
	return len(list) < StepSize, t.QueryEach(func(row database.Row) error {
		var seq stamp.Stamp
		var stored []byte
		if err := row.Scan(&seq, &stored); err != nil {
			return err
		}
		event, err := t.envelope(seq, stored)
		// An event that cannot be read cannot be compared with the filter. Its delivery stays, and its attempt will
		// report the damage.
		if isUnreadable(err) {
			return nil
		}
		if err == nil && len(mended.audienceOf(event.Type).wanting(event.Data)) == 0 {
			t.Rules.Dismiss(untried[seq])
		}
		return err
	}, "SELECT seq, body FROM events WHERE seq = $1 AND length(target) = 0", events)
}

// checkMayReplace leaves a damaged endpoint to the operator, since nobody can tell which of its fields were locked.
func checkMayReplace(act Action, e *Endpoint) error {
	if act.ByTenant {
		return e.checkIntact()
	}
	return nil
}

// mending replaces the settings of a damaged endpoint. The endpoint stays as it is until the last step,
// so that it is sent nothing that the new settings leave out.
type mending struct {
	rest      stamp.Span // the kept events that have yet to be compared with the new settings
	newSecret string     // for the receiver, if the request had none
}

func (m *mending) step(t *Txn, act Action, e *Endpoint, edit EndpointEdit) (done bool, err error) {
	config, err := edit(EndpointConfig{})
	if err := cmp.Or(checkMayReplace(act, e), err); err != nil {
		return false, err
	}
	if config.Format == "" { // Its row still names a format of the operator's own.
		if err := t.Query(database.Into(&config.Format), "SELECT format FROM endpoints WHERE ref = $1",
			e.Ref); err != nil {
			return false, err
		}
	}
	given := config.Secret
	if err := t.admission(act.Tenant.Env).admitNew(act, &config); err != nil {
		return false, err
	}
	if done, err := t.dismissUnwanted(e, config, &m.rest); err != nil || !done {
		return false, err
	}
	if given == "" {
		m.newSecret = signing.ForReceiver(config.Secret)
	}
	t.Audit(act, "endpoint.update", e.ID, "damaged settings replaced")
	if err := t.configure(e, config); err != nil {
		return false, err
	}
	// The stand-in settings are not ordered, so an attempt that ended under them has not released the delivery that was
	// held behind it. Without this job that one could stay held for ever.
	return true, startJob(t, Job{Kind: jobReleaseHeld, Subject: e.Ref, Rows: stamp.All(e.Tenant.Env)})
}
