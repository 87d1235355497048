package store

import (
	"cmp"
	"errors"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ErrDeferred leaves a submission to the next round, because this one has made enough deliveries.
var ErrDeferred = errors.New("the round is full")

// roundDeliveries is when a round defers its further submissions.
const roundDeliveries = 2 * FanOutStep

// Submission is events of one tenant that are accepted all or none.
type Submission struct {
	Tenant  webhook.Tenant
	Entries []webhook.Entry
	Places  []int // of the entries in a batch over several tenants
	// The caller may have cached the key or the source; the commit checks that it still holds.
	KeyID  string
	Source *Source

	Receipts []webhook.Receipt
	Err      error
	// Deliveries counts those that its new events have. If some have yet to be made, FanOut is set.
	Deliveries int
	FanOut     *FanOut

	only      stamp.Stamp         // the one endpoint to deliver to, whatever the filters say
	cause     webhook.LookupCause // why the entries' payments are looked up; by default, because of a webhook
	endpoints [][]stamp.Stamp     // that each entry goes to
}

// withholds reports whether an entry is about test money and came to a live source. It is stored as a
// test event that names no payment, and is neither delivered nor looked up.
func (s *Submission) withholds(entry webhook.Entry) bool {
	return entry.TestMode && s.Tenant.Env == webhook.Live
}

// hints reports whether a new entry causes a lookup of its payment.
func (s *Submission) hints(entry webhook.Entry) bool {
	return s.Source != nil && s.Source.Config.Reconcile != nil && entry.Hint.PaymentID != "" && !s.withholds(entry)
}

// resourceID returns the id under which an entry is found. A webhook that names no resource, such as PayPal's about
// a sale, is filed under the id that it leads to, or erasing that payment would leave the payer's data in it.
func (s *Submission) resourceID(entry webhook.Entry) string {
	if s.withholds(entry) {
		return ""
	}
	return cmp.Or(webhook.ZeroIfNull(entry.Resource).ID, entry.Hint.PaymentID)
}

// hasOwnVersion reports whether an event's publisher has given its resource a version.
func hasOwnVersion(entry webhook.Entry) bool {
	return entry.Source == nil && entry.Resource != nil && entry.Resource.Version != nil
}

// eventKey names an event as its tenant does.
type eventKey struct {
	tenant stamp.Stamp
	id     string
}

// knownEvent is what idempotency remembers of an event.
type knownEvent struct {
	seq        stamp.Timed
	digest     []byte
	retraction stamp.Stamp // 0 unless it has been retracted
}

// intake accepts submissions. Every event enters through it, wherever it came from.
type intake struct {
	*Txn
	submissions []*Submission
	known       map[eventKey]knownEvent
	snapshots   snapshots
	events      database.Args
	keptEvents  database.Args
	erasuresDue database.Args
	fanOuts     database.Args
	fanningOut  map[stamp.Stamp]bool // the tenants that have rows in that table
	audiences   map[routeKey]audience
	deliveries  int // made so far
	// stepEnd is the value of deliveries from which further events have their deliveries postponed.
	stepEnd int
}

// submit accepts submissions outside a round. If one is refused, so is the transaction.
func (t *Txn) submit(submissions ...*Submission) error {
	in, err := t.prepareIntake(submissions)
	if err != nil {
		return err
	}
	err = in.accept()
	for _, submission := range submissions {
		err = cmp.Or(err, submission.Err)
	}
	return err
}

// prepareIntake reads all that accepting the submissions needs. It also loads the queues of the given
// endpoints, which saves the caller a round trip.
func (t *Txn) prepareIntake(submissions []*Submission, endpoints ...stamp.Stamp) (*intake, error) {
	in := &intake{
		Txn: t, known: map[eventKey]knownEvent{}, fanningOut: map[stamp.Stamp]bool{},
		audiences: map[routeKey]audience{},
	}
	if err := t.checkCredentials(submissions); err != nil {
		return nil, err
	}
	if err := t.refuseRowsOfDeletedTenants(submissions); err != nil {
		return nil, err
	}
	var names []webhook.Tenant
	for _, s := range submissions {
		if s.Err == nil {
			in.submissions, names = append(in.submissions, s), append(names, s.Tenant)
		}
	}
	if err := t.loadTenants(names...); err != nil {
		return nil, err
	}

	var ids, mayFanOut database.Args
	hinted := map[stamp.Stamp][]string{}
	for _, s := range in.submissions {
		owner := t.tenant(s.Tenant)
		if s.Err = in.route(s, owner); s.Err != nil {
			continue
		}
		if t.lane(owner.ref).fanOuts > 0 {
			mayFanOut.Add(owner.ref)
		}
		wanted := 0
		for i, entry := range s.Entries {
			// Only the queues that this transaction can reach are loaded. The deliveries of later entries are
			// postponed.
			if wanted < roundDeliveries {
				endpoints, wanted = append(endpoints, s.endpoints[i]...), wanted+len(s.endpoints[i])
			}
			if entry.ID != "" {
				ids.Add(entry.ID, owner.ref)
			}
			if s.hints(entry) {
				hinted[s.Source.Ref] = append(hinted[s.Source.Ref], entry.Hint.PaymentID)
				t.recordsOf(s.Source)
			}
			if entry.Snapshot || hasOwnVersion(entry) {
				in.snapshots.want(resourceOf(owner.ref, entry.Head))
			}
		}
	}
	t.Bulk(func(row database.Row) error {
		var key eventKey
		var event knownEvent
		err := row.Scan(&key.tenant, &key.id, &event.seq.Stamp, &event.seq.Ahead, &event.digest, &event.retraction)
		in.known[key] = event
		return err
	}, selectKnownEvents, ids)
	t.Bulk(func(row database.Row) error {
		var tenant stamp.Stamp
		err := row.Scan(&tenant)
		in.fanningOut[tenant] = true
		return err
	}, selectFanningOut, mayFanOut)
	in.snapshots.load(t)
	for _, b := range t.recordSets {
		b.wantWatches(&t.Reader, hinted[b.source.Ref]...)
	}
	t.wantQueues(endpoints...)
	began := t.store.options.Steady()
	err := t.Flush()
	t.store.ahead.noteLookups(max(len(ids), len(in.snapshots.list)), t.store.options.Steady().Sub(began))
	return in, err
}

func (in *intake) accept() error {
	in.stepEnd = FanOutStep
	for _, s := range in.submissions {
		if s.Err != nil {
			continue
		}
		owner := in.tenant(s.Tenant)
		// Only a round has a budget. There each submission can make FanOutStep deliveries of its own, so that one
		// tenant's large batch does not postpone another's event. Once the round has made roundDeliveries, the
		// remaining submissions wait for the next.
		if in.Rules.Budget != nil {
			if in.stepEnd = in.deliveries + FanOutStep; in.deliveries >= roundDeliveries {
				s.Err = ErrDeferred
				continue
			}
		}
		if s.Err = cmp.Or(in.findConflict(owner, s.Entries), in.checkTargets(s, owner)); s.Err != nil {
			continue
		}
		for i, entry := range s.Entries {
			receipt, err := in.add(s, owner, entry, s.endpoints[i])
			if err != nil {
				return err
			}
			s.Receipts = append(s.Receipts, receipt)
		}
	}
	in.apply(insertEvents, in.events)
	in.apply(insertKeptEvents, in.keptEvents)
	in.apply(insertErasuresDue, in.erasuresDue)
	in.apply(insertFanOuts, in.fanOuts)
	in.snapshots.save(in.Txn)
	for _, s := range in.submissions {
		if err := in.foldNew(s); err != nil {
			return err
		}
	}
	return nil
}

// add stores the entry of a submission that goes to some endpoints.
func (in *intake) add(
	s *Submission, owner *tenant, entry webhook.Entry, endpoints []stamp.Stamp,
) (receipt webhook.Receipt, err error) {
	if entry.Snapshot {
		receipt.StateApplied = new(false)
	}
	if known, ok := in.known[eventKey{owner.ref, entry.ID}]; ok {
		receipt.ID, receipt.Duplicate, receipt.AcceptedAt = entry.ID, true, known.seq.Time()
		if known.retraction != 0 { // The publisher would otherwise take a correction under the old id for delivered.
			receipt.Warning = "the event with this id has been retracted, so nothing is sent; publish it under a new id"
		}
		return receipt, nil
	}
	seq := in.newTimedStamp(owner.ref)
	if entry.ID == "" {
		entry.ID = in.store.options.NewID("evt_")
	} else {
		in.known[eventKey{owner.ref, entry.ID}] = knownEvent{seq: seq, digest: entry.Digest}
	}
	if entry.Timestamp.IsZero() {
		entry.Timestamp = seq.Time()
	}
	if entry.Environment = s.Tenant.Env; s.withholds(entry) {
		entry.Environment, entry.Resource = webhook.Test, nil
	}
	if hasOwnVersion(entry) {
		receipt.Warning = in.snapshots.outnumbered(resourceOf(owner.ref, entry.Head), entry.Resource.Version)
	}
	if receipt.Warning != "" {
		if err := in.reportOutnumbered(owner.ref, s.Tenant, entry.ID, receipt.Warning); err != nil {
			return receipt, err
		}
	}
	var former formerState
	if entry.Snapshot {
		resource := *entry.Resource // the submission stays as it came, in case it must be tried again
		var version int64
		version, *receipt.StateApplied, former = in.setState(resourceOf(owner.ref, entry.Head), entry, seq)
		resource.Version, entry.Resource = &version, &resource
	}
	stored := storedColumns{id: entry.ID, trace: entry.TraceParent}
	if stored.body, err = entry.Bytes(); err != nil {
		return receipt, err
	}
	if stored.target, err = in.sealTarget(seq.Stamp, entry.To, endpoints); err != nil {
		return receipt, err
	}
	in.events.Add(seq.Stamp, seq.Ahead, owner.ref, entry.ID, entry.Type, s.resourceID(entry),
		entry.SourceID(), entry.Digest, in.storedPayload(seq.Stamp, stored.body), stored.target,
		stored.trace, entry.Alias, former.seq, former.version)
	// Retention finds old events by their stamps. This stamp is ahead of the clock, so without a row in kept_events the
	// event would be removed too late.
	if seq.Ahead != 0 {
		in.keptEvents.Add(seq.Stamp, in.Now.UnixMicro())
	}
	if len(endpoints) == 0 {
		in.noteUnrouted(s, owner, entry, seq.Stamp)
	}
	if s.only == 0 && entry.To == nil && !s.withholds(entry) {
		in.noteSlips(owner, entry.Type, seq.Stamp)
	}
	in.noteIfErased(s, owner, entry, seq.Stamp)
	if len(in.news) == 0 || in.news[len(in.news)-1] != s.Tenant {
		in.news = append(in.news, s.Tenant)
	}
	in.usageOf(owner.ref, seq).accepted++
	in.observations = append(in.observations,
		Observation{tenant: owner.ref, Kind: EventAccepted, FromSource: entry.Source != nil})
	if s.hints(entry) {
		in.recordsOf(s.Source).Hint(entry.Hint, cmp.Or(s.cause, webhook.CauseWebhook), in.Now)
		in.wakeSource(s.Source)
	}
	receipt.ID, receipt.AcceptedAt, receipt.Deliveries = entry.ID, seq.Time(), len(endpoints)
	return receipt, in.deliver(s, owner, delivery.NewEvent(seq, entry.Head, len(stored.body)), stored, endpoints)
}

// storedColumns are what a claim needs of its event's row.
type storedColumns struct {
	id, trace    string
	body, target []byte
}

func (s storedColumns) giveTo(claim *Claim) {
	claim.EventID, claim.TraceParent, claim.Body, claim.target = s.id, s.trace, s.body, s.target
}

// deliver makes a new event's deliveries, or leaves them to later steps.
func (in *intake) deliver(
	s *Submission, owner *tenant, event delivery.Event, stored storedColumns, endpoints []stamp.Stamp,
) error {
	if s.Deliveries += len(endpoints); len(endpoints) == 0 {
		return nil
	}
	if in.deliveries >= in.stepEnd || in.fanningOut[owner.ref] {
		if !in.fanningOut[owner.ref] {
			in.fanningOut[owner.ref] = true
			in.ensureJob(Job{Kind: jobFinishFanOut, Subject: owner.ref})
		}
		in.fanOuts = append(in.fanOuts, postponed{event, endpoints}.row(owner.ref))
		in.lane(owner.ref).fanOuts++
		s.FanOut = &FanOut{tenant: owner.ref, last: event.Seq.Stamp}
		return nil
	}
	// prepareIntake has usually loaded these queues. It can have stopped short of them if it counted earlier entries
	// that turned out to be duplicates.
	if in.wantQueues(endpoints...) {
		if err := in.Flush(); err != nil {
			return err
		}
	}
	for _, ref := range endpoints {
		in.deliveries++
		if in.Rules.Accept(delivery.NewDelivery(&in.queue(ref).Queue, event)) {
			stored.giveTo(&in.claimStarted()[0])
		}
	}
	return nil
}
