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
		put(route{
			id: "putOwnOrder", pattern: "PUT /v1/orders/{reference}", right: service.Manage,
			summary:     "Say what an order costs, with a tenant key",
			description: "Puts an order of the key's own tenant, so that a shop's application need not name one.",
		}, func(c call, _ none, body webhook.OrderRequest) (webhook.OrderEntry, bool, error) {
			tenant, err := c.OwnTenant()
			if err != nil {
				return webhook.OrderEntry{}, false, err
			}
			return c.PutOrder(c.ctx, tenant, c.request.PathValue("reference"), body)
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
