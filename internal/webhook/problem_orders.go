package webhook

import "slices"

// aboutOneOrder are the kinds of problem whose first detail is the reference of a stored order.
var aboutOneOrder = []ProblemKind{
	ProblemOrdersUnheard, ProblemOrderOverpaid, ProblemOrderPartlyPaid, ProblemMoneyUncounted, ProblemPaymentMoved,
}

// OrderReference returns the reference of the order that a problem made by NewProblem is about, or "".
func (p OpenProblem) OrderReference() string {
	if !slices.Contains(aboutOneOrder, p.Kind) || len(p.Message.Values) == 0 {
		return ""
	}
	reference, _ := p.Message.Values[0].(string)
	return reference
}
