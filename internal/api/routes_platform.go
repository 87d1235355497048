package api

import (
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	formatPath    = "/v1/formats/{name}"
	eventTypePath = "/v1/event-types/{name}"
)

func (c call) name() string { return c.request.PathValue("name") }

func formatRoutes() []route {
	return []route{
		put(route{
			id: "putFormat", pattern: "PUT " + formatPath, right: service.Administer,
			summary: "Create or replace a format",
			description: "The change applies from the next attempt. The scheme of a format in use cannot change, and a " +
				"built-in one takes only default.",
		}, func(c call, _ none, body webhook.FormatSettings) (webhook.Format, bool, error) {
			return c.PutFormat(c.ctx, c.name(), body)
		}),
		get(route{
			id: "listFormats", pattern: "GET /v1/formats", right: service.Inspect,
			summary:     "List the formats",
			description: "Lists them all on one page: the built-in ones, and then the others by name.",
		}, func(c call, _ none) (webhook.Page[webhook.Format], error) { return c.Formats(c.ctx) }),
		getSmall(route{
			id: "getFormat", pattern: "GET " + formatPath, right: service.Inspect,
			summary:     "Read a format",
			description: "Shows the format's settings, which hold no secret.",
		}, func(c call, _ none) (webhook.Format, error) { return c.Format(c.ctx, c.name()) }),
		get(route{
			id: "getEndpointFormat", pattern: "GET " + endpointPath + "/format", right: service.Read,
			summary:     "Read an endpoint's format",
			description: "Shows how the endpoint's webhooks are written and signed, also to its tenant's keys.",
		}, func(c call, _ none) (webhook.Format, error) { return c.EndpointFormat(c.ctx, c.tenant, c.id) }),
		remove(route{
			id: "deleteFormat", pattern: "DELETE " + formatPath, right: service.Administer,
			summary:     "Delete a format that no endpoint uses",
			description: "Answers 409 while an endpoint uses it. If it was the default, standard becomes that.",
		}, func(c call) error { return c.DeleteFormat(c.ctx, c.name()) }),
	}
}

func eventTypeRoutes() []route {
	return []route{
		put(route{
			id: "putEventType", pattern: "PUT " + eventTypePath, right: service.Administer,
			summary: "Add a type of event to the catalogue, or replace it",
			description: "Once an environment has a catalogue, a new entry in an endpoint's event_types must match a " +
				"type in it.",
		}, func(c call, _ none, body webhook.EventTypeSettings) (webhook.EventType, bool, error) {
			return c.PutEventType(c.ctx, webhook.EventType{Name: c.name(), EventTypeSettings: body})
		}),
		get(route{
			id: "listEventTypes", pattern: "GET /v1/event-types", right: service.Read,
			summary:     "List the catalogue",
			description: "Lists the types newest first. Tenant keys can read it too.",
		}, func(c call, paging webhook.Paging) (webhook.Page[webhook.EventType], error) {
			return c.EventTypes(c.ctx, paging)
		}),
		getSmall(route{
			id: "getEventType", pattern: "GET " + eventTypePath, right: service.Read,
			summary:     "Read a type of event",
			description: "Shows the type's description, schema and example. Tenant keys can read it too.",
		}, func(c call, _ none) (webhook.EventType, error) { return c.EventType(c.ctx, c.name()) }),
		remove(route{
			id: "deleteEventType", pattern: "DELETE " + eventTypePath, right: service.Administer,
			summary:     "Take a type of event out of the catalogue",
			description: "Events of the type can still be published, and endpoints that name it still get them.",
		}, func(c call) error { return c.DeleteEventType(c.ctx, c.name()) }),
	}
}
