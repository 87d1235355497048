package store

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A problem keeps its id while it grows. Whoever acknowledges it as it was at some time must not end the rest with it,
// or nobody would ever hear of that.

// checkSeen refuses to end a problem to which something has been added since a time. The problems of a source's
// payments are acknowledged only up to a time, so for those it is enough that the first one has been seen.
func (t *Txn) checkSeen(p problem, seenAt time.Time) error {
	later, err := t.unseenPart(p, seenAt)
	for _, at := range []int64{p.Since.Std().UnixMicro(), later} {
		// A time in the future is from before the clock stepped back, and would refuse every acknowledgement.
		if err == nil && at > seenAt.UnixMicro() && at <= t.Now.Add(aheadTolerance).UnixMicro() {
			return webhook.GrownError{At: webhook.Time(t.Now)}
		}
	}
	return err
}

// unseenPart returns the time of something in a problem that has happened after seenAt. If nothing has, it returns an
// earlier time.
func (t *Txn) unseenPart(p problem, seenAt time.Time) (at int64, err error) {
	if p.misfit != (misfitKey{}) {
		err = t.Query(database.Into(&at), "SELECT since FROM misfits"+byMisfitKey, p.misfit.args()...)
		return at, err
	}
	var rows []mishap
	err = t.Query(collectMishaps(&rows), selectMishaps+byMishapKey, p.key.subject, p.key.kind, p.key.name)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	// The frequent kinds do not write their row each time, so the evidence of their later part is looked for.
	m, after := rows[0], seenAt.UnixMicro()+1
	switch {
	case m.lastAt >= after:
		return m.lastAt, nil
	case m.kind == mishapFailed:
		m.since = max(m.since, after)
	case m.kind == mishapUnrouted || m.kind == mishapSlip:
		m.firstEvent = max(m.firstEvent, stamp.At(m.subject.Env(), after))
	default:
		return 0, nil
	}
	for {
		found, err := (&survey{Reader: &t.Reader, now: t.Now}).evidenceOf([]mishap{m})
		if err != nil || found[0].hasEnded() {
			return 0, err
		}
		if found[0].stands {
			return max(found[0].since, found[0].eventAt.Std().UnixMicro()), nil
		}
		m.firstEvent = found[0].from
	}
}
