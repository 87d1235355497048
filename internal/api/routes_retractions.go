package api

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const retractionPath = "/v1/retractions/{id}"

func retractionRoutes() []route {
	return []route{
		change(route{
			id: "retract", pattern: "POST /v1/retract",
			right: service.Administer, status: http.StatusAccepted, repeatable: true,
			summary: "Take published events back for good",
			description: "The events are never sent again, tenant keys and the feed no longer show them, and their " +
				"resources return to their last states. It goes on in the background, and cannot be undone.",
		}, func(c call, body webhook.RetractionRequest) (webhook.Retraction, error) {
			return c.Retract(c.ctx, body)
		}),
		get(route{
			id: "listRetractions", pattern: "GET /v1/retractions", right: service.Inspect,
			summary:     "List the retractions",
			description: "Lists those of the environment, newest first.",
		}, func(c call, paging webhook.Paging) (webhook.Page[webhook.Retraction], error) {
			return c.Retractions(c.ctx, paging)
		}),
		getSmall(route{
			id: "getRetraction", pattern: "GET " + retractionPath, right: service.Inspect,
			summary:     "Read a retraction's progress",
			description: "Its recipients are final once done is true and in_flight is 0.",
		}, func(c call, _ none) (webhook.Retraction, error) { return c.Retraction(c.ctx, c.id) }),
		get(route{
			id: "listRecipients", pattern: "GET " + retractionPath + "/recipients", right: service.Inspect,
			summary:     "List who has a retraction's events, or may have them",
			description: "Has an item for each event and endpoint that a request may have reached, newest event first.",
		}, func(c call, paging webhook.Paging) (webhook.Page[webhook.Recipient], error) {
			return c.Recipients(c.ctx, c.id, paging)
		}),
		get(route{
			id: "getRecipientsCSV", pattern: "GET " + retractionPath + "/recipients.csv", right: service.Inspect,
			summary:     "Read all of a retraction's recipients as CSV",
			description: "Answers 503 until the retraction is done, and 409 if the file would pass 16 MiB.",
		}, func(c call, _ none) (rawBody, error) { return c.RecipientsCSV(c.ctx, c.id) }),
	}
}
