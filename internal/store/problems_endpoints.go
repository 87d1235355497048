package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// certificateNotice is shorter than the endpoint's own warning, so that a certificate which a program renews a month
	// ahead troubles nobody.
	certificateNotice = 14 * webhook.Day
	// oldestExamined is how many of an endpoint's oldest waiting deliveries are examined for one that keeps failing.
	oldestExamined = 10
)

// pendingDelivery is a delivery that waits, or whose retry is in flight.
type pendingDelivery struct {
	event, ahead    stamp.Stamp
	attempts, tries int
}

// backlog is what an endpoint has yet to get.
type backlog struct {
	oldest []pendingDelivery
	queueState
}

// queueState is read only for a backlog that is old.
type queueState struct {
	dueAt        int64 // of the delivery that is most overdue, or micros.Never
	failingSince int64
	lastFailure  string
	alarmed      int
}

func (b *backlog) oldestAt() int64 {
	first := slices.MinFunc(b.oldest, func(x, y pendingDelivery) int { return cmp.Compare(x.event, y.event) })
	return (first.event - first.ahead).Micros()
}

// lookAtEndpoints reports the endpoints whose deliveries do not get through, and the certificates that will stop them.
func (v *survey) lookAtEndpoints() error {
	backlogs, err := v.backlogs()
	if err != nil {
		return err
	}
	maps.DeleteFunc(backlogs, func(_ stamp.Stamp, b *backlog) bool { return b.oldestAt() > v.cutoff() })
	var late []*Endpoint
	refs := database.Each(slices.Collect(maps.Keys(backlogs)))
	err = v.QueryEach(v.scanEndpoints(func(e *Endpoint) { late = append(late, e) }),
		selectEndpoints+"e.ref = $1 AND e.deleted_at = 0 AND e.disabled = 0", refs)
	if err == nil {
		err = v.QueryEach(func(row database.Row) error {
			var ref stamp.Stamp
			var state queueState
			err := row.Scan(&ref, &state.failingSince, &state.lastFailure, &state.alarmed, &state.dueAt)
			if err == nil {
				backlogs[ref].queueState = state
			}
			return err
		}, "SELECT q.endpoint, q.failing_since, q.last_failure, q.alarmed, COALESCE((SELECT d.at FROM deliveries d"+
			v.IndexedBy("deliveries_due")+"WHERE d.endpoint = q.endpoint AND d.state = 'waiting' ORDER BY d.at LIMIT 1), $2) "+
			"FROM queues q WHERE q.endpoint = $1"+newest, refs.With(micros.Never))
	}
	if err != nil {
		return err
	}
	var unexplained []*Endpoint
	for _, e := range late {
		if !v.reportBacklog(e, backlogs[e.Ref]) {
			unexplained = append(unexplained, e)
		}
	}
	if err := v.reportRefusedEvents(unexplained, backlogs); err != nil {
		return err
	}
	return v.lookAtCertificates()
}

func (v *survey) lookAtCertificates() error {
	index, expiry := "endpoints_with_tls", "e.tls_expires_at"
	if v.tenants != nil {
		index, expiry = "endpoints_live", "e.tls_expires_at + 0"
	}
	return v.queryWithin(v.scanEndpoints(func(e *Endpoint) {
		end := e.Config.TLSExpiry()
		since := max(end.Add(-certificateNotice).UnixMicro(), e.CreatedAt.Std().UnixMicro())
		v.addAbout(e, webhook.ProblemCertificateExpiring, since, webhook.Time(end).String())
	}), "SELECT "+endpointColumns+" FROM endpoints e"+v.IndexedBy(index)+"CROSS JOIN tenants t "+
		"WHERE "+expiry+" > 0 AND "+expiry+" <= $1 AND e.disabled = 0 AND e.deleted_at = 0 "+
		"AND t.ref = e.tenant AND "+v.within("e.tenant"), v.now.Add(certificateNotice).UnixMicro())
}

// backlogs returns the oldest pending deliveries of each endpoint that has any. Retries in flight count too, or the
// problem of an endpoint with one event would end and begin again with each attempt.
func (v *survey) backlogs() (map[stamp.Stamp]*backlog, error) {
	queues := "queues q" + v.IndexedBy("queues_backlogged") + "WHERE q.waiting > 0 AND " + v.within("q.tenant")
	if v.tenants != nil {
		// Adding 0 hides queues_backlogged. Statistics from before an outage say that it is empty, and PostgreSQL would
		// read all of it for each endpoint.
		queues = "endpoints e CROSS JOIN queues q WHERE q.endpoint = e.ref AND q.waiting + 0 > 0 AND " +
			v.within("e.tenant")
	}
	var waiting []stamp.Stamp
	// Most backlogs are too young to be a problem, and the database tells that from one row of each.
	err := v.queryWithin(database.Collect(&waiting), "SELECT q.endpoint FROM "+queues+
		" AND (SELECT d.event - d.ahead FROM deliveries d"+v.IndexedBy("deliveries_by_endpoint")+
		"WHERE d.endpoint = q.endpoint AND d.state = $1 AND d.state <> 'sending' ORDER BY "+v.AsIndexed("d.event")+
		" LIMIT 1) < $2", delivery.Waiting, stamp.At(v.env, v.cutoff()+1))
	if err != nil {
		return nil, err
	}
	backlogs := map[stamp.Stamp]*backlog{}
	add := func(row database.Row) error {
		var endpoint, tenant stamp.Stamp
		var d pendingDelivery
		err := row.Scan(&endpoint, &d.event, &d.ahead, &d.attempts, &d.tries, &tenant)
		if tenant != 0 && !v.covers(tenant) {
			return err
		}
		backlogs[endpoint] = cmp.Or(backlogs[endpoint], &backlog{})
		backlogs[endpoint].oldest = append(backlogs[endpoint].oldest, d)
		return err
	}
	const selectPending = "SELECT d.endpoint, d.event, d.ahead, d.attempts, d.tries, "
	err = v.QueryEach(add, selectPending+"0 FROM deliveries d"+v.inState()+" ORDER BY "+v.AsIndexed("d.event")+" LIMIT $3",
		database.Each(waiting).With(delivery.Waiting, oldestExamined))
	if err != nil {
		return nil, err
	}
	// The condition on the lease's end lets PostgreSQL skip the old versions that a backup's snapshot keeps.
	// No index has a tenant's attempts in that order, so all are read, and only once. The nodes bound their number.
	return backlogs, v.Query(add, selectPending+"(SELECT e.tenant FROM endpoints e WHERE e.ref = d.endpoint) "+
		"FROM deliveries d"+v.IndexedBy("deliveries_sending")+
		"WHERE d.state = 'sending' AND d.lease >= 0 AND d.at >= $1 AND d.tries > 0", v.now.Add(-time.Minute).UnixMicro())
}

func (v *survey) covers(tenant stamp.Stamp) bool {
	return tenant.Env() == v.env && (v.tenants == nil || slices.Contains(v.tenants, tenant))
}

func (v *survey) addAbout(e *Endpoint, kind webhook.ProblemKind, since int64, details ...string) *problem {
	return v.add(mishapKey{}, webhook.NewProblem(kind, e.Tenant.ID, e.ID, "", timeOf(since), details...))
}

// recoverCommand returns the command that sends an endpoint what it has missed since a time.
func recoverCommand(tenant, endpoint string, since webhook.Time, include string) string {
	command := fmt.Sprintf("chasqui recover %s --tenant %s --since %s", endpoint, tenant,
		since.Std().UTC().Format(time.RFC3339))
	if include != "" {
		command += " --include " + include
	}
	return command
}

// reportBacklog finds out why an endpoint has not got an event that is older than FailingAfter. It returns false
// if the cause is not in the endpoint as a whole.
func (v *survey) reportBacklog(e *Endpoint, b *backlog) (explained bool) {
	command := recoverCommand(e.Tenant.ID, e.ID, timeOf(b.oldestAt()), "")
	isHeld := v.wasHeld && e.Tenant.ID != webhook.OperatorTenant
	switch {
	case e.Damage != nil:
		v.addAbout(e, webhook.ProblemEndpointDamaged, b.oldestAt())
	case e.InForce.Status == webhook.Paused:
		v.addAbout(e, webhook.ProblemEndpointPaused, b.oldestAt()).Command =
			fmt.Sprintf("chasqui endpoints resume %s --tenant %s", e.ID, e.Tenant.ID)
	// An endpoint that failed just before a hold has not been tried since, so that time does not count against it.
	case b.failingSince != 0 && b.failingSince <= v.cutoff() && (!isHeld || b.alarmed == 1):
		v.addAbout(e, webhook.ProblemEndpointFailing, b.failingSince, b.lastFailure).Command = command
	case isHeld: // The hold explains the wait.
	case b.dueAt <= v.cutoff():
		v.addAbout(e, webhook.ProblemEndpointBehind, b.dueAt)
	default:
		return false
	}
	return true
}

// reportRefusedEvents reports, for each endpoint, a delivery that keeps failing while its others succeed. One that only
// waits out its schedule after a short outage is no problem. It differs in that all its attempts were made within a
// short time, before any later event got through. Such an outage can leave some at every endpoint, so all are read
// together.
func (v *survey) reportRefusedEvents(endpoints []*Endpoint, backlogs map[stamp.Stamp]*backlog) error {
	var retried database.Args
	unreported := map[stamp.Stamp]*Endpoint{}
	for _, e := range endpoints {
		unreported[e.Ref] = e
		for _, d := range backlogs[e.Ref].oldest {
			if d.tries >= 2 {
				retried.Add(e.Ref, delivery.Succeeded, d.event, d.attempts-d.tries+1, d.attempts, micros.Never)
			}
		}
	}
	return v.QueryEach(func(row database.Row) error {
		var ref stamp.Stamp
		var first, last, laterSuccess int64
		var status int
		var eventID, failure string
		err := row.Scan(&ref, &eventID, &first, &last, &status, &failure, &laterSuccess)
		refused := first != 0 && first <= v.cutoff() &&
			(laterSuccess <= last || micros.Duration(last-first) >= v.store.options.FailingAfter)
		if e := unreported[ref]; e != nil && refused {
			delete(unreported, ref)
			p := v.addAbout(e, webhook.ProblemEventRefused, first, eventID, webhook.ResultText(status, failure))
			p.Command = recoverCommand(e.Tenant.ID, e.ID, timeOf(backlogs[ref].oldestAt()), "")
		}
		return err
	}, "SELECT f.endpoint, (SELECT id FROM events WHERE seq = $3), f.started_at, l.started_at, l.status_code, "+
		"l.error, COALESCE((SELECT d.at FROM deliveries d"+v.inState()+" AND "+v.AsIndexed("d.event")+" > $3 ORDER BY "+
		v.AsIndexed("d.event")+" LIMIT 1), $6) FROM attempts f CROSS JOIN attempts l WHERE f.event = $3 "+
		"AND f.endpoint = $1 AND f.number = $4 AND l.event = $3 AND l.endpoint = $1 AND l.number = $5", retried)
}

// isSuperseded is the condition that the event e is a reconciled one whose payment or order has a newer one.
const isSuperseded = "(" + isReconciled + ` AND NOT EXISTS (SELECT 1 FROM resources r
	WHERE r.id = e.resource_id AND r.tenant = e.tenant AND r.seq = e.seq))`

// firstFailed finds, for each endpoint with a mishap of failed deliveries, the oldest that has failed since that began
// and that the receiver still needs.
func (v *survey) firstFailed(list []mishap) (map[stamp.Stamp]evidence, error) {
	var args database.Args
	for _, m := range list {
		if m.kind == mishapFailed {
			args.Add(m.subject, delivery.Failed, m.firstEvent, m.since, webhook.TypeTest)
		}
	}
	event, byEndpoint := v.AsIndexed("d.event"), map[stamp.Stamp]evidence{}
	return byEndpoint, v.QueryEach(func(row database.Row) error {
		var endpoint, ahead stamp.Stamp
		found := evidence{stands: true}
		err := row.Scan(&endpoint, &found.from, &ahead, &found.since, &found.name)
		found.eventAt = (found.from - ahead).Time()
		byEndpoint[endpoint] = found
		return err
	}, "SELECT d.endpoint, d.event, d.ahead, d.at, (SELECT id FROM events WHERE seq = d.event) FROM deliveries d"+
		v.inState()+" AND "+event+" >= $3 AND d.at >= $4 AND (SELECT deleted_at FROM endpoints WHERE ref = $1) = 0 "+
		"AND (SELECT e.type <> $5 AND e.retraction = 0 AND NOT "+isSuperseded+" FROM events e WHERE e.seq = d.event) "+
		"ORDER BY "+event+" LIMIT 1", args)
}

// firstChallenged finds, by endpoint, the first event that a firewall has kept from it. The problem has ended once that
// one has been delivered again after the last challenge, as by a recovery, which also covers the later ones.
func (r *Reader) firstChallenged(list []mishap) (map[stamp.Stamp]evidence, error) {
	var args database.Args
	byEndpoint := map[stamp.Stamp]evidence{}
	for _, m := range list {
		if m.kind == mishapChallenged {
			args.Add(m.firstEvent, m.subject, m.lastAt)
			byEndpoint[m.subject] = evidence{from: m.firstEvent, since: m.since}
		}
	}
	return byEndpoint, r.QueryEach(func(row database.Row) error {
		var endpoint, ahead stamp.Stamp
		err := row.Scan(&endpoint, &ahead)
		found := byEndpoint[endpoint]
		found.stands, found.eventAt = true, (found.from - ahead).Time()
		byEndpoint[endpoint] = found
		return err
	}, "SELECT endpoint, ahead FROM deliveries WHERE event = $1 AND endpoint = $2 "+
		"AND (state || '' <> 'succeeded' OR at + 0 <= $3)", args)
}

// missingEndpoint names an endpoint that has missed deliveries.
type missingEndpoint struct {
	tenant, id string
	disabled   int
}

// missingEndpoints returns the endpoints that have a slip or failed or challenged deliveries, unless they are deleted.
func (v *survey) missingEndpoints(list []mishap) (map[stamp.Stamp]missingEndpoint, error) {
	refs := subjectsOf(list, mishapFailed, mishapChallenged, mishapSlip)
	byRef := map[stamp.Stamp]missingEndpoint{}
	return byRef, v.QueryEach(func(row database.Row) error {
		var ref stamp.Stamp
		var e missingEndpoint
		err := row.Scan(&ref, &e.tenant, &e.id, &e.disabled)
		byRef[ref] = e
		return err
	}, "SELECT e.ref, t.id, e.id, e.disabled FROM endpoints e CROSS JOIN tenants t "+
		"WHERE e.ref = $1 AND e.deleted_at = 0 AND t.ref = e.tenant", refs)
}

// reportMissed reports an endpoint's failed or challenged deliveries. They are never tried again, so it does not wait.
func (v *survey) reportMissed(m mishap, found evidence, e missingEndpoint) {
	kind, include := m.verdict, ""
	if m.kind == mishapChallenged {
		include = "delivered"
	} else if e.disabled == 1 {
		kind = webhook.ProblemEndpointDisabled
	}
	v.add(m.mishapKey, webhook.NewProblem(kind, e.tenant, e.id, "", timeOf(found.since), found.name)).Command =
		recoverCommand(e.tenant, e.id, found.eventAt, include)
}

// challengedAmong returns those of the endpoints that have the problem of a bot challenge.
func (r *Reader) challengedAmong(endpoints []stamp.Stamp) (challenged []stamp.Stamp, err error) {
	var noted []mishap
	err = r.QueryEach(collectMishaps(&noted), selectMishaps+byMishapKey+" AND verdict || '' <> 'harmless'",
		database.Each(endpoints).With(mishapChallenged, ""))
	if err != nil {
		return nil, err
	}
	found, err := r.firstChallenged(noted)
	for _, m := range noted {
		if found[m.subject].stands {
			challenged = append(challenged, m.subject)
		}
	}
	return challenged, err
}

// noteChange keeps an endpoint's mishaps in line with a change that someone has made to it.
func (t *Txn) noteChange(act Action, before *Endpoint, status webhook.EndpointStatus) error {
	t.reconsider(before.Ref)
	if !act.ByTenant || status != webhook.Disabled || before.Config.DisabledReason != "" {
		return nil
	}
	// A merchant who disables an endpoint wants no webhooks there. An application that depends on them is not spared.
	awaited, err := t.awaitedBy(before)
	if len(awaited) == 0 {
		t.silence(mishapKey{subject: before.Ref, kind: mishapFailed}, time.Time{})
	}
	return err
}
