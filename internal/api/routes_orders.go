package api

import (
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const orderPath = tenantPath + "/orders/{reference}"

func orderRoutes() []route {
	return []route{
		put(route{
			id: "putOrder", pattern: "PUT " + orderPath, right: service.Manage,
			summary: "Say what an order costs",
			description: "Its payments are those with its reference at any of the tenant's sources, and each change " +
				"sends order.reconciled. Repeating the request changes nothing.",
		}, func(c call, _ none, body webhook.OrderRequest) (webhook.OrderEntry, bool, error) {
			return c.PutOrder(c.ctx, c.tenant, c.request.PathValue("reference"), body)
		}),
		getSmall(route{
			id: "getOrder", pattern: "GET " + orderPath, right: service.Read,
			summary:     "Read an order",
			description: "Shows what its payments come to, as its last order.reconciled did.",
		}, func(c call, _ none) (webhook.OrderEntry, error) {
			return c.Order(c.ctx, c.tenant, c.request.PathValue("reference"))
		}),
		remove(route{
			id: "deleteOrder", pattern: "DELETE " + orderPath, right: service.Manage,
			summary:     "Forget an order",
			description: "No event is sent. Its payments, watches and events stay.",
		}, func(c call) error { return c.DeleteOrder(c.ctx, c.tenant, c.request.PathValue("reference")) }),
		get(route{
			id: "listOrders", pattern: "GET " + tenantPath + "/orders", right: service.Read,
			summary:     "List a tenant's orders",
			description: "The last to be created comes first.",
		}, func(c call, filter webhook.OrderFilter) (webhook.Page[webhook.OrderEntry], error) {
			return c.Orders(c.ctx, c.tenant, filter)
		}),
	}
}
