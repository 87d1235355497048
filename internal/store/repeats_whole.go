package store

import (
	"context"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

const (
	// answerPatience is how long a request counts as being answered. After that its node is taken to have died, and a
	// repeat runs in its place.
	answerPatience = 2 * time.Minute
	// answerPoll is how often a repeat looks for the answer, which another node may be working on.
	answerPoll = 100 * time.Millisecond
)

// AnswerOnce is writeOnce for a whole request, which may take any number of transactions. A repeat waits for the
// first request and gets its answer. If do returns nil, nothing is remembered, and a repeat runs it again.
//
// The answer is stored after the work and not with it. A write that does harm if it is done again after a crash
// therefore still needs writeOnce.
func AnswerOnce[Answer any](
	ctx context.Context, s *Store, act Action, do func(context.Context) *Answer,
) (*Answer, error) {
	act.Repeat.Key += "\nwhole" // The request's own writes are remembered under the plain key.
	// A browser hangs up on the first click when it sends the second, which must not leave the work half done.
	lasting := context.WithoutCancel(ctx)
	for {
		var earlier *Answer
		var begun bool
		err := s.Write(lasting, LaneOfTenant(act.Tenant), func(t *Txn) (err error) {
			if earlier, begun, err = recall[*Answer](t, act); err != nil || begun {
				return err
			}
			return remember(t, act, earlier, answerPatience)
		})
		if err != nil || earlier != nil {
			return earlier, err
		}
		if !begun {
			answer := do(lasting)
			return answer, s.Write(lasting, LaneOfTenant(act.Tenant), func(t *Txn) error {
				return keepAnswer(t, act, answer)
			})
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(answerPoll):
		}
	}
}

// keepAnswer ends the wait of a request's repeats. A tenant's answers are kept only within an allowance, or a form
// that changes nothing could fill the disk.
func keepAnswer[Answer any](t *Txn, act Action, answer *Answer) error {
	if answer != nil {
		if err := t.spendFor(act, formAnswers); err == nil {
			return remember(t, act, answer, RepeatMemory)
		} else if apperr.CodeOf(err) != apperr.CodeRateLimited {
			return err
		}
	}
	hash, _ := repeatRow(act)
	t.Exec("DELETE FROM repeats WHERE hash = $1", hash)
	return nil
}
