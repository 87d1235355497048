package api

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func problemRoutes() []route {
	return []route{
		get(route{
			id: "listProblems", pattern: "GET /v1/problems", right: service.Read,
			summary: "List what needs a person",
			description: "Lists each reason why a payment or an event will not reach its application unless someone " +
				"acts, with its remedy. It is empty when all is well. A tenant key gets those of its own endpoints.",
		}, func(c call, filter webhook.ProblemFilter) (webhook.Page[webhook.OpenProblem], error) {
			return c.Problems(c.ctx, filter)
		}),
		change(route{
			id: "acknowledgeProblem", pattern: "POST /v1/problems/{id}/acknowledge", right: service.Repair,
			summary: "End a problem about past events",
			description: "Nothing is sent, and later events can raise the problem again. The answer is the problem as " +
				"it was, or 409 for one that cannot be acknowledged or has grown since seen_at.",
		}, func(c call, body webhook.Acknowledgement) (webhook.OpenProblem, error) {
			return c.Acknowledge(c.ctx, c.id, body)
		}),
		change(route{
			id: "sendTestAlert", pattern: "POST /v1/alerts/test", right: service.Administer,
			status: http.StatusNoContent, summary: "Send a test alert",
			description: "The node that answers posts one message to its --alert-url. The answer is 404 if it has " +
				"none, and 409 with the cause if the chat has not taken the message.",
		}, func(c call, _ none) (none, error) { return none{}, c.SendTestAlert(c.ctx) }),
	}
}
