package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
)

// Budget is what this node can spend on attempts.
type Budget interface {
	// Room is at most how many attempts to the endpoint the node can start.
	Room(endpoint, tenant Stamp) int
	// Take reserves one attempt with a body of this size, if it can.
	Take(endpoint, tenant Stamp, size int) bool
}

// Round is all the work that shares one commit.
type Round struct {
	Submissions []*Submission
	Results     []Result
	Serve       []Stamp // endpoints that have deliveries due
	Budget      Budget
}

// Commit records the results, accepts the submissions and leases the deliveries that can go out,
// in one transaction. Unless it fails as a whole, each submission has its own receipts or error.
func (s *Store) Commit(ctx context.Context, round Round) (claims []Claim, err error) {
	var lanes laneSet
	endpoints := append([]Stamp(nil), round.Serve...)
	var attempted database.Args
	for _, result := range round.Results {
		endpoints = append(endpoints, result.Claim.Endpoint.Ref)
		attempted.Add(result.Claim.event, result.Claim.Endpoint.Ref, result.Claim.lease)
	}
	for _, endpoint := range endpoints {
		lanes |= laneOf(endpoint)
	}
	for _, submission := range round.Submissions {
		lanes |= laneOfTenant(submission.Tenant)
	}

	err = s.write(ctx, lanes, func(t *txn) error {
		t.budget = round.Budget
		var leased []*delivery
		t.QueryAll(collectDeliveries(&leased), selectDeliveries+"WHERE d.event = $1 AND d.endpoint = $2 AND d.lease = $3", attempted)
		intake, err := t.prepareIntake(round.Submissions, endpoints...)
		if err != nil {
			return err
		}
		// Results come first, since they free the slots that the rest can use.
		if err := t.record(round.Results, leased); err != nil {
			return err
		}
		if err := intake.accept(); err != nil {
			return err
		}
		for _, endpoint := range endpoints {
			t.queue(endpoint)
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

// Claim is the right to make one attempt.
type Claim struct {
	Endpoint *Endpoint
	EventID  string
	Body     []byte
	// The attempt starts between these two, on this node's clock.
	NotBefore, NotAfter time.Time

	event, lease Stamp
	startAt      int64 // NotBefore, on the database's clock
}

// Keys returns the keys that sign the attempt.
func (c Claim) Keys() [][]byte { return c.Endpoint.keysAt(c.startAt) }
