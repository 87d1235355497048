package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Round is all the work that shares one commit.
type Round struct {
	Submissions []*Submission
	Results     []Result
	Serve       []stamp.Stamp // endpoints that have deliveries due
	FanOuts     []*FanOut     // each takes one step
	Budget      delivery.Budget
	Mode        RoundMode
	// Refill, if set, is called once the lanes are held, and returns the round with what has come for them meanwhile.
	// Nodes wait for each other's lanes, and without it their rounds would be half as large and twice as many.
	Refill func(held Lanes) Round
}

// RoundMode says how much of its usual work a round leaves out. The writer tries a failed round again with less, so
// that one damaged event or delivery does not fail everything else in it.
type RoundMode int

// The modes of a round, from the most work to the least.
const (
	FullRound RoundMode = iota
	// WithoutBodies reads no stored event. Each attempt reads its own with ReadEvent, so a damaged one fails only that
	// attempt.
	WithoutBodies
	// WithoutServing starts no attempts. It therefore reads no waiting delivery, and a damaged one cannot keep events
	// and results from being stored.
	WithoutServing
)

// Claim is an attempt that a round has leased to this node, with all that the node needs to make it.
type Claim struct {
	Endpoint *Endpoint
	EventID  string
	Body     []byte // nil until ReadEvent, if the round went without bodies
	// TraceParent is that of the event's publish, or "".
	TraceParent string
	// StartAt is when the attempt starts, on the database's clock.
	StartAt time.Time
	// The attempt must start between these two times, on this node's clock. If it started later its lease could end
	// while it is in flight, and another node would send the event at the same time.
	NotBefore, NotAfter time.Time

	event, lease     stamp.Stamp
	target           []byte // the event's column
	shownOwnURL      string // set by OwnURL
	formatDefinition []byte // nil for a built-in format
}

// Keys returns the keys that sign the attempt.
func (c Claim) Keys(f *signing.Format) ([][]byte, error) {
	var retired []string
	for _, old := range c.Endpoint.Config.Retired {
		if c.StartAt.Before(old.Until) {
			retired = append(retired, old.Secret)
		}
	}
	return f.Keys(c.Endpoint.Config.Secret, retired...)
}

// Result is what came of a claim.
type Result struct {
	Claim    Claim
	Answer   webhook.Answer
	Layout   signing.Layout // of the body that was sent
	Started  time.Time      // on this node's clock; zero if the attempt was never made
	Duration time.Duration
}

// Commit records the results, accepts the submissions and leases the deliveries that can go out,
// in one transaction. Unless it fails as a whole, each submission has its own receipts or error.
// It does not wait long for a lane that someone else holds, and then returns a BusyError.
func (s *Store) Commit(ctx context.Context, round Round) (claims []Claim, err error) {
	var unmade []stamp.Stamp
	err = s.writeUnlessBusy(ctx, round.lanes(), func(t *Txn) error {
		if round.Refill != nil {
			round = round.Refill(t.held)
		}
		if len(round.Submissions) > 0 {
			if err := database.RequireRoom(t.Tx); err != nil {
				return err
			}
		}
		unmade = make([]stamp.Stamp, len(round.FanOuts))
		if t.mode = round.Mode; t.mode != WithoutServing {
			t.Rules.Budget = round.Budget
		}
		var leased deliveryRows
		t.wantLeased(round.Results, &leased) // its query is sent with the intake's
		endpoints := round.endpoints()
		intake, err := t.prepareIntake(round.Submissions, endpoints...)
		if err != nil {
			return err
		}
		for _, endpoint := range endpoints {
			t.queue(endpoint)
		}
		// Results come first, since they make the room that the rest can use.
		if err := t.record(round.Results, &leased); err != nil {
			return err
		}
		if err := intake.accept(); err != nil {
			return err
		}
		// A folded payment can change an order. Its event's attempts must be among the claims, so it cannot wait for
		// the commit.
		if err := t.saveRecords(); err != nil {
			return err
		}
		for i, fanOut := range round.FanOuts {
			if unmade[i], err = t.fanOut(fanOut.tenant); err != nil {
				return err
			}
		}
		if err := t.loadSuccesses(); err != nil {
			return err
		}
		err = t.serve()
		claims = t.claims
		t.wantFormats(claims)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, fanOut := range round.FanOuts {
		fanOut.Done = unmade[i] == 0 || unmade[i] > fanOut.last
	}
	return claims, nil
}

// endpoints lists those whose queues the round needs, whatever its submissions are.
func (r Round) endpoints() []stamp.Stamp {
	endpoints := slices.Clone(r.Serve)
	for i := range r.Results {
		endpoints = append(endpoints, r.Results[i].Claim.Endpoint.Ref)
	}
	return endpoints
}

func (r Round) lanes() (lanes Lanes) {
	for _, endpoint := range r.endpoints() {
		lanes |= LaneOf(endpoint)
	}
	for _, submission := range r.Submissions {
		lanes |= LaneOfTenant(submission.Tenant)
	}
	for _, fanOut := range r.FanOuts {
		lanes |= LaneOf(fanOut.tenant)
	}
	return lanes
}

// ReadEvent gives a claim the id and the body that its round left out. It may find the id and not the body.
func (s *Store) ReadEvent(ctx context.Context, claim *Claim) error {
	return s.Read(ctx, func(r *Reader) error {
		err := cmp.Or(
			r.Query(database.Into(&claim.EventID), "SELECT id FROM events WHERE seq = $1", claim.event),
			r.Query(database.Into(&claim.Body, &claim.target, &claim.TraceParent),
				"SELECT body, target, trace FROM events WHERE seq = $1", claim.event),
		)
		if err != nil || claim.Body == nil {
			return cmp.Or(err, errors.New("a delivery's event is missing"))
		}
		claim.Body, err = r.payload(claim.event, claim.Body)
		return err
	})
}

// claimStarted makes a claim of each attempt that the rules have started since the last call, and returns those claims.
// The caller adds their events.
func (t *Txn) claimStarted() []Claim {
	first := len(t.claims)
	for _, start := range t.Rules.Started[first:] {
		notBefore := t.local(start.At)
		t.claims = append(t.claims, Claim{
			Endpoint: t.queue(start.Queue.Endpoint).endpoint, StartAt: start.At,
			NotBefore: notBefore, NotAfter: notBefore.Add(delivery.LeaseMargin / 2), event: start.Event,
			lease: start.Lease,
		})
	}
	return t.claims[first:]
}
