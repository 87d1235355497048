package ledger

import (
	"cmp"
	"errors"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/engine"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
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

	only  stamp.Stamp         // the one endpoint to deliver to, whatever the filters say
	cause webhook.LookupCause // why the entries' payments are looked up; by default, because of a webhook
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
	tenant stamp.Stamp
	id     string
}

// knownEvent is what idempotency remembers of an event.
type knownEvent struct {
	seq    stamp.Drawn
	digest []byte
}

// intake accepts submissions. Every event enters through it, wherever it came from.
type intake struct {
	*Txn
	submissions []*Submission
	known       map[eventKey]knownEvent
	snapshots   snapshots
	events      database.Args
	keptEvents  database.Args
	deliveries  int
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
	in := &intake{Txn: t, known: map[eventKey]knownEvent{}}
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
	hinted := map[stamp.Stamp][]string{}
	for _, s := range in.submissions {
		owner := t.tenant(s.Tenant)
		endpoints = append(endpoints, owner.endpoints...)
		for _, entry := range s.Entries {
			if entry.ID != "" {
				ids.Add(entry.ID, owner.ref)
			}
			if s.hints(entry) {
				hinted[s.Source.Ref] = append(hinted[s.Source.Ref], entry.Hint.PaymentID)
				t.Book(s.Source)
			}
			if entry.Snapshot {
				in.snapshots.want(resourceOf(owner.ref, entry.Head))
			}
		}
	}
	t.Tx.Queue(func(row database.Row) error {
		var key eventKey
		var event knownEvent
		err := row.Scan(&key.tenant, &key.id, &event.seq.Stamp, &event.seq.Ahead, &event.digest)
		in.known[key] = event
		return err
	}, selectKnownEvents, ids)
	in.snapshots.load(t)
	for _, b := range t.books {
		b.wantWatches(&t.Reader, hinted[b.source.Ref]...)
	}
	t.wantQueues(endpoints...)
	return in, t.Flush()
}

func (in *intake) accept() error {
	for _, s := range in.submissions {
		owner := in.tenant(s.Tenant)
		if in.Rules.Budget != nil && in.deliveries >= roundDeliveries {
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
			if len(in.Rules.Changed) >= roundDeliveries {
				in.writeDeliveries()
				if err := in.Flush(); err != nil {
					return err
				}
			}
		}
	}
	in.apply(insertEvents, in.events)
	in.apply(insertKeptEvents, in.keptEvents)
	in.snapshots.save(in.Txn)
	return nil
}

// wants reports whether an entry of a submission goes to an endpoint.
func (in *intake) wants(s *Submission, endpoint stamp.Stamp, entry webhook.Entry) bool {
	return s.only == endpoint || s.only == 0 && !s.withholds(entry) && in.lane(endpoint).endpoints[endpoint].InForce.Wants(entry.Type)
}

func (in *intake) add(s *Submission, owner *tenant, entry webhook.Entry) (webhook.Receipt, error) {
	if known, ok := in.known[eventKey{owner.ref, entry.ID}]; ok {
		return webhook.Receipt{ID: entry.ID, Duplicate: true, AcceptedAt: known.seq.Time()}, nil
	}
	seq := in.Draw(owner.ref)
	if entry.ID == "" {
		entry.ID = in.ledger.options.NewID("evt_")
	} else {
		in.known[eventKey{owner.ref, entry.ID}] = knownEvent{seq, entry.Digest}
	}
	if entry.Timestamp.IsZero() {
		entry.Timestamp = seq.Time()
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
	in.events.Add(seq.Stamp, seq.Ahead, owner.ref, entry.ID, entry.Type, webhook.ZeroIfNull(entry.Resource).ID, entry.SourceID(), entry.Digest, body)
	if seq.Ahead != 0 { // retention finds other events by their stamps, and would come to this one too late
		in.keptEvents.Add(seq.Stamp, in.latest().UnixMicro())
	}
	in.observations = append(in.observations, Observation{tenant: owner.ref, Kind: EventAccepted, FromSource: entry.Source != nil})
	if s.hints(entry) {
		in.Book(s.Source).Hint(entry.Hint, cmp.Or(s.cause, webhook.CauseWebhook), in.Now)
		in.WakeSource(s.Source)
	}

	for _, ref := range owner.endpoints {
		if !in.wants(s, ref, entry) {
			continue
		}
		in.deliveries++
		if in.Rules.Accept(engine.NewDelivery(&in.queue(ref).Queue, seq.Stamp, seq.Ahead, entry.Head, len(body))) {
			claim := &in.claimStarted()[0]
			claim.EventID, claim.Body = entry.ID, body
		}
	}
	return webhook.Receipt{ID: entry.ID, AcceptedAt: seq.Time()}, nil
}
