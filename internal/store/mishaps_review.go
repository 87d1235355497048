package store

import (
	"context"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// reviewsAtOnce is how many mishaps one transaction judges or tidies.
const reviewsAtOnce = 100

// JudgeMishaps decides which of the events that endpoints have lately missed are a problem, and reports whether there
// may be more. The verdict is stored, so that correcting a mistyped setting does not hide the events that it has cost.
func (s *Store) JudgeMishaps(ctx context.Context) (more bool, err error) {
	var pending []mishap
	var j judge
	err = s.Read(ctx, func(r *Reader) error {
		err := r.Query(collectMishaps(&pending), selectMishaps+r.IndexedBy("mishaps_open")+
			"WHERE verdict = '' AND verdict <> 'harmless' ORDER BY verdict, subject LIMIT $1", StepSize)
		if err != nil {
			return err
		}
		return j.findLookalikes(r, pending)
	})
	if err != nil {
		return false, err
	}
	err = s.reviewMishaps(ctx, pending, func(t *Txn, m mishap) error {
		if m.verdict != "" {
			return nil
		}
		verdict, detail, err := j.decide(&t.Reader, m)
		t.Exec("UPDATE mishaps SET verdict = $4, detail = $5"+byMishapKey, m.subject, m.kind, m.name, verdict, detail)
		return err
	})
	return len(pending) == StepSize, err
}

// TidyMishaps removes the mishaps whose problems have ended, and moves the others on to their first event that is still
// missing, which keeps the list of problems quick to read. It reports whether there may be more to do.
func (s *Store) TidyMishaps(ctx context.Context) (more bool, err error) {
	var outdated []mishap
	err = s.list(ctx, func(r *Reader) error {
		v, err := r.newSurvey(webhook.Tenant{})
		if err != nil {
			return err
		}
		var open []mishap
		err = r.Query(collectMishaps(&open), selectMishaps+r.IndexedBy("mishaps_open")+
			"WHERE verdict > '' AND verdict <> 'harmless'")
		if err != nil {
			return err
		}
		all, err := v.evidenceOf(open)
		for i, found := range all {
			if found.hasEnded() || found.from != open[i].firstEvent {
				outdated = append(outdated, open[i])
			}
		}
		return err
	})
	if err != nil {
		return false, err
	}
	// The evidence is read again under the lane's lock, or a mishap that has happened since would go with the old one.
	err = s.reviewMishaps(ctx, outdated, func(t *Txn, m mishap) error {
		all, err := (&survey{Reader: &t.Reader, now: t.Now}).evidenceOf([]mishap{m})
		found := all[0]
		if more = more || found.unfinished; found.hasEnded() {
			t.endMishap(m.mishapKey)
		} else {
			t.Exec("UPDATE mishaps SET first_event = $4"+byMishapKey, m.subject, m.kind, m.name, found.from)
		}
		return err
	})
	return more, err
}

// reviewMishaps calls review with the present row of each mishap that still has one, while its lane is locked.
func (s *Store) reviewMishaps(ctx context.Context, list []mishap, review func(*Txn, mishap) error) error {
	var byLane [stamp.Lanes]database.Args
	for _, m := range list {
		byLane[m.subject.Lane()].Add(m.subject, m.kind, m.name)
	}
	for lane, all := range byLane {
		for keys := range slices.Chunk(all, reviewsAtOnce) {
			err := s.Write(ctx, 1<<lane, func(t *Txn) error {
				var present []mishap
				err := t.QueryEach(collectMishaps(&present), selectMishaps+byMishapKey, keys)
				for i := 0; err == nil && i < len(present); i++ {
					err = review(t, present[i])
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
