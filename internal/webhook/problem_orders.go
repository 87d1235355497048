package webhook

import "slices"

// aboutOneOrder are the kinds of problem whose first detail is the reference of a stored order.
var aboutOneOrder = []ProblemKind{
	ProblemOrdersUnheard, ProblemOrderOverpaid, ProblemOrderPartlyPaid, ProblemMoneyUncounted, ProblemPaymentMoved,
}

// OrderReference returns the reference of the order that a problem made by NewProblem is about, or "".
func (p OpenProblem) OrderReference() string {
	return p.detail(0, aboutOneOrder...)
}

// PaymentID returns the id of the payment that has no order, or "" for a problem of another kind.
func (p OpenProblem) PaymentID() string { return p.detail(1, ProblemPaymentWithoutOrder) }

// PaymentSourceID returns the id of that payment's source.
func (p OpenProblem) PaymentSourceID() string { return p.detail(2, ProblemPaymentWithoutOrder) }

// EventID returns the id of the event whose version was ignored, or "" for a problem of another kind.
func (p OpenProblem) EventID() string { return p.detail(0, ProblemVersionIgnored) }

// detail returns one of the details that NewProblem was given, if the problem is of one of some kinds.
func (p OpenProblem) detail(place int, kinds ...ProblemKind) string {
	if !slices.Contains(kinds, p.Kind) || len(p.Message.Values) <= place {
		return ""
	}
	detail, _ := p.Message.Values[place].(string)
	return detail
}

// IsAboutOrders reports whether the problem is that of an order, or of a payment that lacks one.
func (p OpenProblem) IsAboutOrders() bool {
	return slices.Contains(aboutOneOrder, p.Kind) || p.Kind == ProblemPaymentWithoutOrder
}

// ConcernsTenant reports whether the tenant's own keys see the problem. They see those of what they can change, which
// is endpoints and orders. Sources and the server are the operator's business.
func (p OpenProblem) ConcernsTenant() bool {
	return p.SubjectType == AboutEndpoint || p.IsAboutOrders()
}
