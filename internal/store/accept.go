package store

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// ErrStaleSource refuses a webhook that was verified under settings that have changed since.
var ErrStaleSource = errors.New("the source has changed")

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
	hints       hints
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
	in := &intake{txn: t, known: map[eventKey]knownEvent{}, snapshots: snapshots{}, hints: hints{}}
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
	for _, s := range in.submissions {
		owner := t.tenant(s.Tenant)
		endpoints = append(endpoints, owner.endpoints...)
		for _, entry := range s.Entries {
			if entry.ID != "" {
				ids.Add(entry.ID, owner.ref)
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
	return in, t.loadQueues(endpoints...)
}

// checkCredentials refuses the submissions whose key has been revoked or whose source has changed.
func (t *txn) checkCredentials(submissions []*Submission) error {
	for _, s := range submissions {
		l := t.lane(homeOf(s.Tenant))
		if _, asked := l.validKeys[s.KeyID]; s.KeyID != "" && !asked {
			l.validKeys[s.KeyID] = false
			t.Query(func(database.Row) error {
				l.validKeys[s.KeyID] = true
				return nil
			}, "SELECT id FROM keys WHERE id = $1 AND revoked_at = 0", s.KeyID)
		}
		if s.Source == nil {
			continue
		}
		if _, asked := l.sources[s.Source.Ref]; !asked {
			l.sources[s.Source.Ref] = 0
			t.Query(func(row database.Row) error {
				var revision int64
				err := row.Scan(&revision)
				l.sources[s.Source.Ref] = revision
				return err
			}, "SELECT revision FROM sources WHERE ref = $1", s.Source.Ref)
		}
	}
	if err := t.Flush(); err != nil {
		return err
	}
	for _, s := range submissions {
		s.Receipts, s.Err = nil, nil
		switch l := t.lane(homeOf(s.Tenant)); {
		case s.KeyID != "" && !l.validKeys[s.KeyID]:
			s.Err = errUnknownKey
		case s.Source != nil && l.sources[s.Source.Ref] != s.Source.revision:
			s.Err = ErrStaleSource
		}
	}
	return nil
}

func (in *intake) accept() error {
	for _, s := range in.submissions {
		owner := in.tenant(s.Tenant)
		if s.Err = in.findConflict(owner, s.Entries); s.Err != nil {
			continue
		}
		for _, entry := range s.Entries {
			receipt, err := in.add(s, owner, entry)
			if err != nil {
				return err
			}
			s.Receipts = append(s.Receipts, receipt)
		}
	}
	in.ExecAll(`INSERT INTO events (seq, tenant, id, type, resource_id, source_id, digest, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, in.events)
	in.snapshots.save(in.txn)
	in.hints.save(in.txn)
	return nil
}

func (in *intake) findConflict(owner *tenant, entries []webhook.Entry) error {
	earlier := map[string][]byte{}
	for _, entry := range entries {
		if entry.ID == "" || entry.Source != nil { // a provider's repeat is a duplicate whatever it holds
			continue
		}
		digest, seen := earlier[entry.ID]
		if known, stored := in.known[eventKey{owner.ref, entry.ID}]; stored {
			digest, seen = known.digest, true
		}
		if seen && !bytes.Equal(digest, entry.Digest) {
			return &webhook.Error{Code: webhook.CodeConflict, Field: "id",
				Message: entry.ID + " was published with another type, resource or data; a new event needs a new id"}
		}
		earlier[entry.ID] = entry.Digest
	}
	return nil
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
	entry.Environment = s.Tenant.Env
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
	if s.Source != nil && s.Source.Config.Reconcile != nil && entry.PaymentID() != "" {
		in.hints.add(s.Source.Ref, entry.PaymentID(), s.cause)
	}

	for _, ref := range owner.endpoints {
		if s.only == ref || s.only == 0 && in.lane(ref).endpoints[ref].InForce.Wants(entry.Type) {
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
