package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/engine"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Round is all the work that shares one commit.
type Round struct {
	Submissions []*Submission
	Results     []Result
	Serve       []stamp.Stamp // endpoints that have deliveries due
	Budget      engine.Budget
}

// Claim is the right to make one attempt.
type Claim struct {
	Endpoint *Endpoint
	EventID  string
	Body     []byte
	// StartAt is when the attempt starts, on the database's clock.
	StartAt time.Time
	// The attempt starts between these two, on this node's clock.
	NotBefore, NotAfter time.Time

	event, lease stamp.Stamp
}

// Keys returns the keys that sign the attempt.
func (c Claim) Keys() [][]byte { return c.Endpoint.keysAt(c.StartAt) }

// Result is what came of a claim.
type Result struct {
	Claim    Claim
	Answer   webhook.Answer
	Started  time.Time // on this node's clock; zero if the attempt was never made
	Duration time.Duration
}

// Commit records the results, accepts the submissions and leases the deliveries that can go out,
// in one transaction. Unless it fails as a whole, each submission has its own receipts or error.
func (l *Ledger) Commit(ctx context.Context, round Round) (claims []Claim, err error) {
	var lanes Lanes
	endpoints := slices.Clone(round.Serve)
	var attempted database.Args
	for _, result := range round.Results {
		endpoints = append(endpoints, result.Claim.Endpoint.Ref)
		attempted.Add(result.Claim.event, result.Claim.Endpoint.Ref, result.Claim.lease)
	}
	for _, endpoint := range endpoints {
		lanes |= LaneOf(endpoint)
	}
	for _, submission := range round.Submissions {
		lanes |= LaneOfTenant(submission.Tenant)
	}

	err = l.Write(ctx, lanes, func(t *Txn) error {
		t.Rules.Budget = round.Budget
		var leased deliveryRows
		t.Tx.Queue(leased.scan, selectLeased, attempted) // it is sent with the intake's queries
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
		err = t.serve()
		claims = t.claims
		return err
	})
	if err != nil {
		return nil, err
	}
	return claims, nil
}

// claimStarted makes a claim of each attempt that the rules have started since the last call, and returns those claims.
// The caller adds their events.
func (t *Txn) claimStarted() []Claim {
	first := len(t.claims)
	for _, start := range t.Rules.Started[first:] {
		notBefore := t.local(start.At)
		t.claims = append(t.claims, Claim{
			Endpoint: t.queue(start.Queue.Endpoint).endpoint, StartAt: start.At,
			NotBefore: notBefore, NotAfter: notBefore.Add(engine.LeaseMargin / 2), event: start.Event, lease: start.Lease,
		})
	}
	return t.claims[first:]
}
