package delivery

// Figure says where a delivery counts in its tenant's usage. It counts in one figure at a time, and only moves on:
// from pending to any other, and from failed to a later success. So no replay can have it billed twice.
type Figure int

// The figures. Their numbers are stored.
const (
	NoFigure Figure = iota // of a delivery that is older than the counting
	FigurePending
	FigureAtOnce
	FigureLater
	FigureFailed
)

// Recount says that a delivery has left one figure for another.
type Recount struct {
	Delivery *Delivery
	From, To Figure
}

// countMove counts a delivery that is about to get a state.
func (s *Rules) countMove(d *Delivery, to State) {
	if d.State == "" {
		s.recount(d, FigurePending)
	}
	if d.Figure == FigurePending && (to == Failed || to == Dismissed) {
		s.recount(d, FigureFailed)
	}
}

// countSuccess counts an attempt that got a 2xx. The state would not always show that, since a replay that came
// during the attempt makes the delivery wait again.
func (s *Rules) countSuccess(d *Delivery) {
	switch {
	case d.Figure == FigurePending && d.Attempts == 1:
		s.recount(d, FigureAtOnce)
	case d.Figure == FigurePending, d.Figure == FigureFailed:
		s.recount(d, FigureLater)
	}
}

func (s *Rules) recount(d *Delivery, to Figure) {
	s.Recounts = append(s.Recounts, Recount{d, d.Figure, to})
	d.Figure = to
}
