package api

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	formatPath    = "/v1/formats/{name}"
	eventTypePath = "/v1/event-types/{name}"
)

func (c call) name() string { return c.request.PathValue("name") }

func formatRoutes() []route {
	return []route{
		put(formatPath, "putFormat", "Create or replace a format", func(c call, _ none, body webhook.FormatSettings) (webhook.Format, bool, error) {
			return c.PutFormat(c.ctx, c.name(), body)
		}),
		get("/v1/formats", "listFormats", "List the formats", func(c call, _ none) (webhook.Page[webhook.Format], error) { return c.Formats(c.ctx) }),
		getSmall(formatPath, "getFormat", "Read a format", func(c call, _ none) (webhook.Format, error) { return c.Format(c.ctx, c.name()) }),
		remove(formatPath, "deleteFormat", "Delete a format that no endpoint uses", func(c call) error { return c.DeleteFormat(c.ctx, c.name()) }),
	}
}

func eventTypeRoutes() []route {
	return []route{
		put(eventTypePath, "putEventType", "Add a type of event to the catalogue, or replace it",
			func(c call, _ none, body webhook.EventTypeSettings) (webhook.EventType, bool, error) {
				return c.PutEventType(c.ctx, webhook.EventType{Name: c.name(), EventTypeSettings: body})
			}),
		get("/v1/event-types", "listEventTypes", "List the catalogue",
			func(c call, paging webhook.Paging) (webhook.Page[webhook.EventType], error) {
				return c.EventTypes(c.ctx, paging)
			}),
		getSmall(eventTypePath, "getEventType", "Read a type of event", func(c call, _ none) (webhook.EventType, error) { return c.EventType(c.ctx, c.name()) }),
		remove(eventTypePath, "deleteEventType", "Take a type of event out of the catalogue", func(c call) error { return c.DeleteEventType(c.ctx, c.name()) }),
	}
}

func recoveryRoutes() []route {
	return []route{
		change("POST /v1/recover", "recoverAll", "Send again what any endpoint has missed", http.StatusAccepted,
			func(c call, body webhook.Recovery) (webhook.RecoveryOfAll, error) { return c.RecoverAll(c.ctx, body) }),
		getSmall("/v1/recover", "getRecoveryProgress", "Read what recoveries have yet to do",
			func(c call, _ none) (webhook.RecoveryProgress, error) { return c.RecoveryProgress(c.ctx) }),
	}
}
