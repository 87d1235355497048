package api

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func holdRoutes() []route {
	return []route{
		put(route{
			id: "placeHold", pattern: "PUT /v1/hold", right: service.Administer,
			summary: "Hold all deliveries of the environment",
			description: "No node starts an attempt until the hold is lifted, except for _operator. Events are " +
				"still accepted, and waiting spends no attempts. A repeat can change the reason.",
		}, func(c call, _ none, body webhook.HoldRequest) (webhook.Hold, bool, error) {
			return c.PlaceHold(c.ctx, body)
		}),
		getSmall(route{
			id: "getHold", pattern: "GET /v1/hold", right: service.Read,
			summary:     "See whether deliveries are held",
			description: "A tenant key sees whether and since when, and not why.",
		}, func(c call, _ none) (webhook.Hold, error) { return c.Hold(c.ctx) }),
		change(route{
			id: "liftHold", pattern: "DELETE /v1/hold", right: service.Administer, status: http.StatusNoContent,
			summary: "Lift the hold",
			description: "All that is due goes out, within each endpoint's limits. Without a hold it does nothing. " +
				"While a retraction of the last hour is unfinished, the answer is 409.",
		}, func(c call, body webhook.HoldRequest) (none, error) { return none{}, c.LiftHold(c.ctx, body.Reason) }),
	}
}
