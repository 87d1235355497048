package console

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// everyEndpoint is the choice in the Replay dialog that includes the endpoints which have the event already. No
// endpoint can have this id.
const everyEndpoint = "*"

// endpointsFor returns the tenant's endpoints, each with the URL at which it would get an event. An event's own URL
// holds only for the endpoint that it was published for, and not for a later one that has taken that id.
func (v *visit) endpointsFor(event webhook.Event) ([]webhook.Endpoint, error) {
	endpoints, err := v.endpointLabels()
	to := webhook.ZeroIfNull(event.To)
	e := endpointIn(endpoints, to.EndpointID)
	if e != nil && to.URL != "" && !e.CreatedAt.Std().After(event.AcceptedAt.Std()) {
		e.URL = to.URL
	}
	return endpoints, err
}

// lacking returns those of some endpoints whose delivery of an event has not succeeded.
func lacking(event webhook.Event, endpoints []webhook.Endpoint) []webhook.Endpoint {
	lacks := map[string]bool{}
	for _, d := range event.Deliveries { // If an id has been used again, the last delivery is the present endpoint's.
		lacks[d.EndpointID] = d.Status != webhook.Succeeded && webhook.ZeroIfNull(d.Reason) != webhook.EndpointDeleted
	}
	return slices.DeleteFunc(slices.Clone(endpoints), func(e webhook.Endpoint) bool { return !lacks[e.ID] })
}

func replay(v *visit) error {
	request := webhook.Replay{Reason: v.field("reason")}
	switch chosen := v.field("endpoint_id"); chosen {
	case "":
		request.SkipDelivered = true
	case everyEndpoint:
	default:
		request.EndpointID = chosen
	}
	// All is read before the replay. Its own attempt could disable an endpoint or succeed at one, and the page would
	// then say that nothing was sent there.
	endpoints, err := v.endpointLabels()
	if err != nil {
		return err
	}
	event, err := v.Event(v.ctx, v.tenant, v.id)
	if err != nil {
		return err
	}
	if _, err := v.Replay(v.ctx, v.tenant, v.id, request); err != nil {
		return err
	}
	if request.EndpointID != "" {
		event.Deliveries = []webhook.Delivery{{EndpointID: request.EndpointID}}
	}
	did := dispatch{}
	for _, delivery := range event.Deliveries {
		if !request.SkipDelivered || delivery.Status != webhook.Succeeded {
			did.add(delivery, endpoints)
		}
	}
	return did.tell(v, "replayed", linkTo("event", v.tenant, v.id))
}

func reprocess(v *visit) error {
	endpoints, err := v.endpointLabels()
	if err != nil {
		return err
	}
	receipt, err := v.Reprocess(v.ctx, v.tenant, v.id, webhook.Reprocessing{Reason: v.field("reason")})
	if err != nil {
		return err
	}
	address := linkTo("event", v.tenant, receipt.ID)
	if receipt.Deliveries == 0 {
		return v.done(notice{Kind: "warn_reprocessed_unsent"}, address)
	}
	event, err := v.Event(v.ctx, v.tenant, receipt.ID)
	if err != nil {
		return err
	}
	did := dispatch{}
	for _, delivery := range event.Deliveries {
		did.add(delivery, endpoints)
	}
	return did.tell(v, "reprocessed", address)
}
