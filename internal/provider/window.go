package provider

import (
	"fmt"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A list that is read by time can show an entry later than the time that it bears, so runs overlap.
// A long overlap in every run would multiply the requests of a source with a short "every";
// so most runs overlap a little, and at most once a minute a run is a sweep that overlaps a lot.
const (
	runOverlap   = 15 * time.Second
	sweepOverlap = 5 * time.Minute
	sweepEvery   = time.Minute
	// horizonMargin keeps a run that resumes after a gap from falling off the list again while it reads.
	horizonMargin = 10 * time.Minute
)

// run is an unfinished pass over a list that is read by time.
type run struct {
	From  time.Time `json:"from"`  // a whole second
	Began time.Time `json:"began"` // by the slower of the two clocks; set by the first answer
	Sweep bool      `json:"sweep,omitzero"`

	Forward bool `json:"forward,omitzero"` // Stripe: the oldest page has been found

	Crowded bool `json:"crowded,omitzero"` // Mercado Pago: the second at From fills more than a page
	Offset  int  `json:"offset,omitzero"`
	Stride  int  `json:"stride,omitzero"` // the provider's size of a page, once it is known
}

// resumeRun returns the unfinished run or begins one, for a list that reaches back as far as kept.
func (s *step) resumeRun(kept time.Duration) *run {
	at := &s.at
	if at.Run == nil {
		sweep := s.now.Sub(at.Swept) >= sweepEvery
		from := at.Read.Add(-runOverlap)
		if sweep {
			from = at.Swept.Add(-sweepOverlap)
		}
		at.Run = &run{From: later(from, at.Start).Truncate(time.Second), Sweep: sweep}
	}
	if horizon := s.now.Add(-kept); at.Run.From.Before(horizon) {
		from := horizon.Add(horizonMargin).Truncate(time.Second)
		s.page.Gap = fmt.Sprintf("the provider lists only the last %d days, so changes from %s to %s were not read",
			kept/webhook.Day, webhook.Time(at.Run.From), webhook.Time(from))
		at.Run, at.Cursor = &run{From: from, Sweep: true}, ""
	}
	return at.Run
}

func (s *step) finishRun() {
	at := &s.at
	// A wrong Date on one answer must not bring back what is long done.
	at.Read = later(at.Run.Began, at.Read)
	if at.Run.Sweep {
		at.Swept = later(at.Run.Began, at.Swept)
	}
	at.Run, at.Cursor = nil, ""
	s.page.Complete = true
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
