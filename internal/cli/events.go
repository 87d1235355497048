package cli

import (
	"context"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type eventsCommand struct {
	connectionFlags
	List      eventsListCommand      `cmd:"" help:"List events, newest first." example:"chasqui events list --status failed --since 2d"`
	Show      eventsShowCommand      `cmd:"" help:"Show an event, why each attempt failed and when the next one is." example:"chasqui events show evt_1042"`
	Tail      eventsTailCommand      `cmd:"" help:"Print a tenant's last events, then each new one, until interrupted; or forward them to this machine." example:"chasqui events tail --tenant acme"`
	Replay    eventsReplayCommand    `cmd:"" help:"Send an event again under the same id, with a whole new schedule; or forward it to this machine." example:"chasqui events replay evt_1042 --reason 'ticket 311'"`
	Dismiss   eventsDismissCommand   `cmd:"" help:"Give up on an event's waiting and failed deliveries, so that recover skips them." example:"chasqui events dismiss evt_1042 --reason 'settled by hand'"`
	Reprocess eventsReprocessCommand `cmd:"" help:"Send an event from a source again under a new id, so that its effects run again." example:"chasqui events reprocess evt_1042 --reason 'the handler had a bug'"`
	Erase     eventsEraseCommand     `cmd:"" help:"Erase an event's payload and its receivers' answers, for good." example:"chasqui events erase evt_1042 --reason 'published by mistake'"`
	Report    eventsReportCommand    `cmd:"" help:"Print the facts for support, without any secret, payload or response." example:"chasqui events report evt_1042"`
}

type eventsListCommand struct {
	Type     string `placeholder:"TEXT" help:"Only this type."`
	Status   string `placeholder:"STATUS" help:"Only those with a delivery that is pending, succeeded or failed."`
	Resource string `placeholder:"ID" help:"Only those about this payment or other resource."`
	Endpoint string `placeholder:"ID" help:"Only those for this endpoint."`
	Source   string `placeholder:"ID" help:"Only those from this source."`
	Since    moment `placeholder:"TIME" help:"Only those accepted since then: 2d, 2026-01-31 or an RFC 3339 time."`
	Until    moment `placeholder:"TIME" help:"Only those accepted before then."`
	pagingFlags
}

func (c *eventsListCommand) Run(ctx context.Context, s *session) error {
	return showList(ctx, s, s.listPath("events"), query{
		"type": c.Type, "status": c.Status, "resource_id": c.Resource, "endpoint_id": c.Endpoint, "source_id": c.Source,
		"since": c.Since.parameter(), "until": c.Until.parameter(),
	}, c.pagingFlags, eventTable)
}

type eventsShowCommand struct{ eventArgument }

func (c *eventsShowCommand) Run(ctx context.Context, s *session) error {
	return s.showEvent(callAt[webhook.Event](ctx, s, http.MethodGet, c, "", nil))
}

type eventsReportCommand struct{ eventArgument }

func (c *eventsReportCommand) Run(ctx context.Context, s *session) error {
	return s.showReport(callAt[webhook.Report](ctx, s, http.MethodGet, c, "/report", nil))
}

type eventsReplayCommand struct {
	eventArgument
	Endpoint      string `placeholder:"ID" help:"Only to this endpoint, which need not have had the event."`
	SkipDelivered bool   `help:"Leave out the endpoints that have the event already."`
	Reason        string `placeholder:"TEXT" help:"Why, for the audit log."`
	forwardFlags
}

func (c *eventsReplayCommand) Run(ctx context.Context, s *session) error {
	if c.Forward != "" && (c.Endpoint != "" || c.Reason != "" || c.SkipDelivered) {
		return apperr.Invalid("forward",
			"reaches no endpoint and no audit log, so it takes neither --endpoint nor --reason nor --skip-delivered")
	}
	if handler, err := c.newForwarder(ctx, s); err != nil {
		return err
	} else if handler != nil {
		return s.forwardOne(ctx, &c.eventArgument, handler)
	}
	affected, err := callAt[webhook.Affected](ctx, s, http.MethodPost, c, "/replay",
		webhook.Replay{EndpointID: c.Endpoint, SkipDelivered: c.SkipDelivered, Reason: c.Reason})
	if err != nil {
		return err
	}
	return s.say(affected, "Replaying %s to %s. `chasqui events show %[1]s` has the result.", c.Event,
		count(affected.Deliveries, "endpoint"))
}

type eventsDismissCommand struct {
	eventArgument
	Endpoint string `placeholder:"ID" help:"Only its delivery to this endpoint."`
	Reason   string `required:"" placeholder:"TEXT" help:"Why, for the audit log."`
}

func (c *eventsDismissCommand) Run(ctx context.Context, s *session) error {
	affected, err := callAt[webhook.Affected](ctx, s, http.MethodPost, c, "/dismiss",
		webhook.Dismissal{EndpointID: c.Endpoint, Reason: c.Reason})
	if err != nil {
		return err
	}
	return s.say(affected, "Dismissed %s of %s. An operator's dismissal also keeps the merchant from replaying it.",
		count(affected.Deliveries, "delivery"), c.Event)
}

type eventsReprocessCommand struct {
	eventArgument
	Reason string `required:"" placeholder:"TEXT" help:"Why, for the audit log."`
}

func (c *eventsReprocessCommand) Run(ctx context.Context, s *session) error {
	receipt, err := callAt[webhook.Receipt](ctx, s, http.MethodPost, c, "/reprocess",
		webhook.Reprocessing{Reason: c.Reason})
	if err != nil {
		return err
	}
	if receipt.Deliveries == 0 {
		return s.say(receipt, "Nothing was sent: no endpoint takes %s, the new copy of %s. "+
			"`chasqui events replay %[1]s --endpoint ID` sends it to one.", receipt.ID, c.Event)
	}
	return s.say(receipt, "Made the new event %s from %s, for %s. `chasqui events show %[1]s` has the result.",
		receipt.ID, c.Event, count(receipt.Deliveries, "endpoint"))
}
