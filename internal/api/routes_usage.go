package api

import (
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func usageRoutes() []route {
	return []route{
		get(route{
			id: "listUsage", pattern: "GET /v1/usage", right: service.Read,
			summary: "List a month's figures",
			description: "Gives the events that each tenant had accepted on each day, and what has become of their " +
				"deliveries. The figures outlast retention by 13 months. A tenant key gets its own.",
		}, func(c call, filter webhook.UsageFilter) (webhook.UsagePage, error) { return c.Usage(c.ctx, filter) }),
	}
}
