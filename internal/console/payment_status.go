package console

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// paymentStatus is where a payment stands, in the words of its provider or its publisher.
type paymentStatus struct {
	Text string
	// SetBy is the type of the event that set a published state. It is all that support has to go by if the publisher
	// gives no status, since the data is hidden from them.
	SetBy string
}

// statusOf takes a payment's state and watch, either of which can be zero, and its latest events.
func statusOf(state webhook.State, watch webhook.Watch, events []webhook.Event) paymentStatus {
	text := cmp.Or(webhook.ZeroIfNull(watch.Status), webhook.LatestStatus(state, events),
		gjson.GetBytes(state.Data, "status").Str)
	if text == "" && state.SourceID == "" {
		return paymentStatus{SetBy: state.EventType}
	}
	return paymentStatus{Text: webhook.ValidText(text, webhook.MaxStatus)}
}

// describedMatches bounds the states that one search reads.
const describedMatches = 20

// describePayments adds to the payments that a search has found where each stands. It takes the events that name the
// text that was searched for.
func (v *visit) describePayments(matches []match, events []webhook.Event) error {
	for i, m := range matches[:min(len(matches), describedMatches)] {
		if m.Kind != webhook.MatchPayment {
			continue
		}
		found, err := optional(v.State(v.ctx, m.Tenant, webhook.PaymentResource, m.ID, &m.SourceID))
		if err != nil {
			return err
		}
		own := slices.DeleteFunc(slices.Clone(events), func(e webhook.Event) bool {
			return e.Tenant != m.Tenant || e.SourceID() != m.SourceID || e.PaymentID() != m.ID
		})
		state := webhook.ZeroIfNull(found)
		matches[i].State = webhook.ZeroIfNull(state.Payment).State
		matches[i].Status = statusOf(state, webhook.Watch{}, own)
	}
	return nil
}

// problemsOfPayment returns those of a source's payment and of its order, which can be nil.
func (v *visit) problemsOfPayment(sourceID, id string, order *webhook.OrderEntry) ([]webhook.OpenProblem, error) {
	if sourceID == "" || !v.hasOrders() {
		return nil, nil
	}
	problems, err := v.AllProblems(v.ctx, v.tenant)
	return problemsWhere(problems, func(p webhook.OpenProblem) bool {
		return p.PaymentID() == id && p.PaymentSourceID() == sourceID ||
			order != nil && p.OrderReference() == order.Reference
	}), err
}
