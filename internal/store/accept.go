package store

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ErrDeferred leaves a submission to the next round, because this one has made enough deliveries.
var ErrDeferred = errors.New("the round is full")

// roundDeliveries is when a round defers its further submissions, and writes out what it has gathered.
const roundDeliveries = 5000

// Submission is events of one tenant that are accepted all or none.
type Submission struct {
	Tenant  webhook.Tenant
	Entries []webhook.Entry
	// The caller may have cached the key or the source; the commit checks that it still holds.
	KeyID  string
	Source *Source

	Receipts []webhook.Receipt
	Err      error

	only  Stamp               // the one endpoint to deliver to, whatever the filters say
	cause webhook.LookupCause // of the hints that the entries give, if not a webhook
}

// withholds reports whether an entry is about test money and came to a live source. It is stored as a
// test event that names no payment, and is neither delivered nor looked up.
func (s *Submission) withholds(entry webhook.Entry) bool {
	return entry.TestMode && s.Tenant.Env == webhook.Live
}

// hints reports whether a new entry leads to a lookup.
func (s *Submission) hints(entry webhook.Entry) bool {
	return s.Source != nil && s.Source.Config.Reconcile != nil && entry.Hint.PaymentID != "" && !s.withholds(entry)
}

// eventKey names an event as its tenant does.
type eventKey struct {
	tenant Stamp
	id     string
}

// knownEvent is what idempotency remembers of an event.
type knownEvent struct {
	seq    Stamp
	digest []byte
}

// intake accepts submissions. Every event enters through it, wherever it came from.
type intake struct {
	*txn
	submissions []*Submission
	known       map[eventKey]knownEvent
	snapshots   snapshots
	events      database.Args
	deliveries  int
}

// submit accepts submissions outside a round. If one is refused, so is the transaction.
func (t *txn) submit(submissions ...*Submission) error {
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

// prepareIntake reads all that accepting the submissions needs, and further queues on the same trip.
func (t *txn) prepareIntake(submissions []*Submission, endpoints ...Stamp) (*intake, error) {
	in := &intake{txn: t, known: map[eventKey]knownEvent{}, snapshots: snapshots{}}
	if err := t.checkCredentials(submissions); err != nil {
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

	var ids database.Args
	hinted := map[Stamp][]string{}
	for _, s := range in.submissions {
		owner := t.tenant(s.Tenant)
		endpoints = append(endpoints, owner.endpoints...)
		for _, entry := range s.Entries {
			if entry.ID != "" {
				ids.Add(entry.ID, owner.ref)
			}
			if s.hints(entry) {
				hinted[s.Source.Ref] = append(hinted[s.Source.Ref], entry.Hint.PaymentID)
				t.book(s.Source)
			}
			if entry.Snapshot {
				in.snapshots.want(resourceOf(owner.ref, entry.Head))
			}
		}
	}
	t.QueryAll(func(row database.Row) error {
		var key eventKey
		var event knownEvent
		err := row.Scan(&key.tenant, &key.id, &event.seq, &event.digest)
		in.known[key] = event
		return err
	}, `SELECT tenant, id, seq, digest FROM events INDEXED BY events_by_id WHERE id = $1 AND tenant = $2
		UNION ALL SELECT tenant, id, seq, digest FROM removed_events WHERE id = $1 AND tenant = $2`, ids)
	in.snapshots.load(t)
	for _, b := range t.books {
		b.wantWatches(&t.reader, hinted[b.source.Ref]...)
	}
	return in, t.loadQueues(endpoints...)
}

func (in *intake) accept() error {
	for _, s := range in.submissions {
		owner := in.tenant(s.Tenant)
		if in.budget != nil && in.deliveries >= roundDeliveries {
			s.Err = ErrDeferred
		} else {
			s.Err = cmp.Or(in.findConflict(owner, s.Entries), in.checkFanOut(owner, s))
		}
		if s.Err != nil {
			continue
		}
		for _, entry := range s.Entries {
			receipt, err := in.add(s, owner, entry)
			if err != nil {
				return err
			}
			s.Receipts = append(s.Receipts, receipt)
			if len(in.created) >= roundDeliveries {
				in.writeDeliveries()
				if err := in.Flush(); err != nil {
					return err
				}
			}
		}
	}
	in.ExecAll(`INSERT INTO events (seq, tenant, id, type, resource_id, source_id, digest, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, in.events)
	in.snapshots.save(in.txn)
	return nil
}

// wants reports whether an entry of a submission goes to an endpoint.
func (in *intake) wants(s *Submission, endpoint Stamp, entry webhook.Entry) bool {
	return s.only == endpoint || s.only == 0 && !s.withholds(entry) && in.lane(endpoint).endpoints[endpoint].InForce.Wants(entry.Type)
}

func (in *intake) add(s *Submission, owner *tenant, entry webhook.Entry) (webhook.Receipt, error) {
	if known, ok := in.known[eventKey{owner.ref, entry.ID}]; ok {
		return webhook.Receipt{ID: entry.ID, Duplicate: true, AcceptedAt: known.seq.time()}, nil
	}
	seq := in.stamp(owner.ref)
	if entry.ID == "" {
		entry.ID = webhook.NewID("evt_")
	} else {
		in.known[eventKey{owner.ref, entry.ID}] = knownEvent{seq, entry.Digest}
	}
	if entry.Timestamp.IsZero() {
		entry.Timestamp = seq.time()
	}
	if entry.Environment = s.Tenant.Env; s.withholds(entry) {
		entry.Environment, entry.Resource = webhook.Test, nil
	}
	if entry.Snapshot {
		resource := *entry.Resource // the submission stays as it came, in case it must be tried again
		version, _ := in.snapshots.set(resourceOf(owner.ref, entry.Head), resource.Version, seq)
		resource.Version, entry.Resource = &version, &resource
	}
	body, err := entry.Bytes()
	if err != nil {
		return webhook.Receipt{}, err
	}
	in.events.Add(seq, owner.ref, entry.ID, entry.Type, webhook.ZeroIfNull(entry.Resource).ID, entry.SourceID(), entry.Digest, body)
	in.observations = append(in.observations, Observation{tenant: owner.ref, Kind: EventAccepted, FromSource: entry.Source != nil})
	if s.hints(entry) {
		in.book(s.Source).Hint(entry.Hint, cmp.Or(s.cause, webhook.CauseWebhook), momentOf(in.now))
		if !slices.Contains(in.dueSources, s.Source.Ref) {
			in.dueSources = append(in.dueSources, s.Source.Ref)
		}
	}

	for _, ref := range owner.endpoints {
		if in.wants(s, ref, entry) {
			in.deliveries++
			in.start(in.newDelivery(seq, ref, entry.Head, len(body)), entry.ID, body)
		}
	}
	return webhook.Receipt{ID: entry.ID, AcceptedAt: seq.time()}, nil
}

// start leases a new delivery at once if nothing is ahead of it, which spares it the queue and a
// second commit. Otherwise the delivery waits.
func (in *intake) start(d *delivery, eventID string, body []byte) {
	q := in.queue(d.endpoint)
	settings := q.endpoint.InForce
	free := in.budget != nil && settings.Status == webhook.Active && q.headAt > in.now && (!settings.Ordered || d.resource == "")
	if !free || !in.lease(d) {
		in.enqueue(d, in.now)
		return
	}
	claim := &in.claims[len(in.claims)-1]
	claim.EventID, claim.Body = eventID, body
}
