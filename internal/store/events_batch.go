package store

import (
	"context"
	"errors"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// SubmitTogether accepts the submissions of several tenants in one commit, or none of them.
//
// A round cannot do that, since each writer has its own lanes. One such commit waits for lanes at a time,
// so that a crowd of them cannot keep the rounds out.
func (s *Store) SubmitTogether(ctx context.Context, submissions []*Submission) error {
	for _, submission := range submissions {
		s.ReadAhead(ctx, submission)
	}
	if err := s.storeTogether(ctx, submissions); err != nil {
		return err
	}
	s.finishFanOuts(ctx, submissions)
	return nil
}

func (s *Store) storeTogether(ctx context.Context, submissions []*Submission) error {
	waiting, cancel := context.WithTimeout(ctx, s.options.TxTimeout)
	defer cancel()
	if err := acquire(waiting, s.locks.together); err != nil {
		return err
	}
	defer func() { <-s.locks.together }()
	lanes := Round{Submissions: submissions}.lanes()
	for {
		// A publisher that hangs up must not break off a transaction, which would cost every lane its cache.
		err := s.writeUnlessBusy(context.WithoutCancel(ctx), lanes, func(t *Txn) error {
			return t.submitTogether(submissions)
		})
		if !isBusy(err) {
			return err
		}
		// It holds no lane while it waits, so the tenants of the other lanes go on.
		for _, lane := range lanes.Each() {
			for waiting.Err() == nil && s.IsBusy(waiting, lane) {
				continue
			}
		}
		if waiting.Err() != nil {
			return err
		}
	}
}

func (t *Txn) submitTogether(submissions []*Submission) error {
	if err := database.RequireRoom(t.Tx); err != nil {
		return err
	}
	if err := t.checkFanOutTogether(submissions); err != nil {
		return err
	}
	err := t.submit(submissions...)
	for _, s := range submissions {
		if refusal, ok := errors.AsType[*apperr.Error](s.Err); ok && refusal.Code == apperr.CodeConflict {
			named := *refusal
			named.Message += " (tenant " + s.Tenant.ID + ")"
			return &named
		}
	}
	return err
}

// checkFanOutTogether refuses submissions that would together make more deliveries than one batch may. It runs before
// their queues are loaded, so that an oversized batch is refused cheaply.
func (t *Txn) checkFanOutTogether(submissions []*Submission) error {
	names := make([]webhook.Tenant, len(submissions))
	for i, s := range submissions {
		names[i] = s.Tenant
	}
	if err := t.loadTenants(names...); err != nil {
		return err
	}
	in, count := &intake{Txn: t, audiences: map[routeKey]audience{}}, 0
	for _, s := range submissions {
		for i := range s.Entries {
			count += in.audienceOf(s, t.tenant(s.Tenant), &s.Entries[i]).counted
		}
	}
	return checkDeliveryCount(count)
}

// finishFanOuts makes the deliveries that the commit has postponed, a step and a lane at a time.
// The events are stored, so a failure only leaves the rest to their jobs.
func (s *Store) finishFanOuts(ctx context.Context, submissions []*Submission) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.options.TxTimeout)
	defer cancel()
	left := slices.Clone(submissions)
	for {
		left = slices.DeleteFunc(left, func(submission *Submission) bool {
			return submission.FanOut == nil || submission.FanOut.Done
		})
		if len(left) == 0 {
			return
		}
		lane := LaneOfTenant(left[0].Tenant)
		if s.Write(ctx, lane, func(t *Txn) error { return t.stepFanOuts(left) }) != nil {
			return
		}
	}
}

// stepFanOuts makes postponed deliveries for the submissions in the transaction's lane, and stops once it has made
// about FanOutStep of them.
func (t *Txn) stepFanOuts(submissions []*Submission) error {
	deliveries := 0
	for _, s := range submissions {
		if deliveries >= FanOutStep || t.held&LaneOfTenant(s.Tenant) == 0 {
			continue
		}
		next, err := t.fanOut(s.FanOut.tenant)
		if err != nil {
			return err
		}
		if s.FanOut.Done = next == 0 || next > s.FanOut.last; !s.FanOut.Done {
			break
		}
		deliveries += s.Deliveries
	}
	return nil
}
