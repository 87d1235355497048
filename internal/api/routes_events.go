package api

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type sentBodyQuery struct {
	Attempt *int `query:"attempt" doc:"The attempt's number; the last by default."`
}

func eventRoutes() []route {
	list := func(c call, filter webhook.EventFilter) (webhook.Page[webhook.Event], error) {
		return c.Events(c.ctx, c.tenant, filter)
	}
	return []route{
		get(route{
			id: "listEvents", pattern: "GET " + tenantPath + "/events", right: service.Read,
			summary: "List a tenant's events",
			description: "Lists the events that meet all the given conditions, newest first, with their deliveries but " +
				"without attempts.",
		}, list),
		get(route{
			id: "listAllEvents", pattern: "GET /v1/events", right: service.Inspect,
			summary:     "Search the events of all tenants",
			description: "Takes the same filters as a tenant's list, over the whole environment.",
		}, list),
		get(route{
			id: "getEvent", pattern: "GET " + eventPath, right: service.Read,
			summary:     "Read an event with its deliveries and their newest attempts",
			description: "Shows what was sent, where it went, and what the newest attempts were answered.",
		}, func(c call, _ none) (webhook.Event, error) { return c.Event(c.ctx, c.tenant, c.id) }),
		get(route{
			id: "getEventBody", pattern: "GET " + eventPath + "/body", right: service.ReadPayloads,
			summary: "Read an event's webhook body, byte for byte",
			description: "The bytes that an endpoint of the standard format gets, as the feed has them; getSentBody has " +
				"those of any format. A key of the scope support is refused.",
		}, func(c call, _ none) (webhookBody, error) {
			stored, err := c.EventBody(c.ctx, c.tenant, c.id)
			return webhookBody{stored: stored}, err
		}),
		get(route{
			id: "listAttempts", pattern: "GET " + eventPath + "/deliveries/{endpoint_id}/attempts",
			right:   service.Read,
			summary: "List the attempts of an event's delivery to one endpoint",
			description: "Has every attempt, newest first, also those that the event leaves out. An attempt's number " +
				"serves as after, for the attempts before it.",
		}, func(c call, paging webhook.Paging) (webhook.Page[webhook.Attempt], error) {
			return c.Attempts(c.ctx, c.tenant, c.id, c.request.PathValue("endpoint_id"), paging)
		}),
		get(route{
			id: "getSentBody", pattern: "GET " + eventPath + "/deliveries/{endpoint_id}/body",
			right:   service.ReadPayloads,
			summary: "Read the body that an endpoint got, byte for byte",
			description: "The bytes that the endpoint got, under the format that it had then. Gives 404 before the first " +
				"attempt, and 409 once the payload has been erased. A key of the scope support is refused.",
		}, func(c call, query sentBodyQuery) (rawBody, error) {
			if query.Attempt != nil && *query.Attempt < 1 {
				return nil, apperr.Invalid("attempt", "must be an attempt's number, from 1")
			}
			return c.SentBody(c.ctx, c.tenant, c.id, c.request.PathValue("endpoint_id"),
				webhook.ZeroIfNull(query.Attempt))
		}),
		get(route{
			id: "listAllAttempts", pattern: "GET /v1/attempts", right: service.Inspect,
			summary: "Read the log of attempts, over all tenants",
			description: "Lists attempts by when they began, newest first, each with its tenant, event and endpoint. One " +
				"appears when it has ended.",
		}, func(c call, filter webhook.AttemptFilter) (webhook.Page[webhook.LoggedAttempt], error) {
			return c.AttemptLog(c.ctx, filter)
		}),
		get(route{
			id: "getReport", pattern: "GET " + eventPath + "/report", right: service.Read,
			summary: "Read an event's support report",
			description: "Holds the facts of the event's deliveries, with no secret, payload, answer, or URL beyond its " +
				"origin.",
		}, func(c call, _ none) (webhook.Report, error) { return c.Report(c.ctx, c.tenant, c.id) }),
	}
}

func eventActionRoutes() []route {
	return []route{
		change(route{
			id: "replayEvent", pattern: "POST " + eventPath + "/replay",
			right: service.Repair, status: http.StatusAccepted,
			repeatable: true,
			summary:    "Send an event again under the same id",
			description: "Starts a new schedule with the same body, whatever became of the deliveries. It answers 409 if " +
				"the event can go nowhere, or to a tenant key if the operator has dismissed it, or from 100 " +
				"attempts on.",
		}, func(c call, body webhook.Replay) (webhook.Affected, error) {
			return c.Replay(c.ctx, c.tenant, c.id, body)
		}),
		change(route{
			id: "dismissEvent", pattern: "POST " + eventPath + "/dismiss",
			right: service.Repair, repeatable: true,
			summary: "Give up on an event's deliveries",
			description: "Ends the waiting and failed deliveries as dismissed, which a recovery skips. After an " +
				"operator's dismissal, a tenant key cannot replay the event.",
		}, func(c call, body webhook.Dismissal) (webhook.Affected, error) {
			return c.Dismiss(c.ctx, c.tenant, c.id, body)
		}),
		change(route{
			id: "reprocessEvent", pattern: "POST " + eventPath + "/reprocess",
			right: service.Administer, status: http.StatusAccepted,
			repeatable: true,
			summary:    "Send an event from a source again under a new id",
			description: "Sends a copy that names the original in reprocess_of, so that a receiver does not drop it as a " +
				"duplicate.",
		}, func(c call, body webhook.Reprocessing) (webhook.Receipt, error) {
			return c.Reprocess(c.ctx, c.tenant, c.id, body)
		}),
	}
}

type stateQuery struct {
	SourceID *string `query:"source_id" doc:"Needed if the id is known at several sources; empty for the published resource."`
}

func stateRoutes() []route {
	return []route{
		get(route{
			id: "getResource", pattern: "GET " + resourcePath, right: service.Read,
			summary: "Read a resource's latest state",
			description: "A state comes from a snapshot that was published or put, or from a lookup at a source. A " +
				"tenant key can read only payments.",
		}, func(c call, query stateQuery) (webhook.State, error) {
			return c.State(c.ctx, c.tenant, c.request.PathValue("type"), c.id, query.SourceID)
		}),
		operation(route{
			id: "putResource", pattern: "PUT " + resourcePath,
			right: service.Publish, carriesEvent: true,
			summary: "Set a resource's state without an event",
			description: "Nothing is sent. The answer is the state that now holds, which is the earlier one if the " +
				"version was not higher.",
		}, func(c call, query stateQuery, body webhook.StateChange) (webhook.State, error) {
			if webhook.ZeroIfNull(query.SourceID) != "" {
				return webhook.State{}, apperr.Invalid("source_id",
					"must be empty: only a lookup sets the state of a source's payment")
			}
			return c.PutState(c.ctx, c.tenant, c.request.PathValue("type"), c.id, body)
		}),
		get(route{
			id: "getPayment", pattern: "GET /v1/payments/{payment_id}", right: service.Read,
			summary: "Read a payment's real state, with a tenant key",
			description: "Returns the latest state of a payment of the key's own tenant, whatever became of its " +
				"webhooks.",
		}, func(c call, query stateQuery) (webhook.State, error) {
			tenant, err := c.OwnTenant()
			if err != nil {
				return webhook.State{}, err
			}
			return c.State(c.ctx, tenant, webhook.PaymentResource, c.request.PathValue("payment_id"), query.SourceID)
		}),
		get(route{
			id: "getFeed", pattern: "GET /v1/feed", right: service.Read,
			summary: "Read every event in order, with a tenant key",
			description: "The feed of the key's own tenant. A reader that follows next sees every event once, or gets " +
				"410 if retention has removed one first.",
		}, func(c call, query webhook.FeedQuery) (webhook.Feed, error) {
			tenant, err := c.OwnTenant()
			if err != nil {
				return webhook.Feed{}, err
			}
			return c.Feed(c.ctx, tenant, query, c.reply)
		}),
		get(route{
			id: "getTenantFeed", pattern: "GET " + tenantPath + "/feed", right: service.Read,
			summary: "Read every event of a tenant in order",
			description: "A reader that follows next sees every event once. If retention has removed one first, it gets " +
				"410 with the cursor to go on from.",
		}, func(c call, query webhook.FeedQuery) (webhook.Feed, error) {
			return c.Feed(c.ctx, c.tenant, query, c.reply)
		}),
	}
}
