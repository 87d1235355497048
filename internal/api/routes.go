package api

import (
	"slices"
)

const (
	tenantPath   = "/v1/tenants/{tenant}"
	endpointPath = tenantPath + "/endpoints/{id}"
	eventPath    = tenantPath + "/events/{id}"
	resourcePath = tenantPath + "/resources/{type}/{id}"
	sourcePath   = tenantPath + "/sources/{id}"
	watchPath    = sourcePath + "/watches/{payment_id}"
)

func routes() []route {
	var all []route
	for _, group := range routeGroups() {
		all = append(all, group.routes...)
	}
	return all
}

// routeGroup is the routes that share a tag in /openapi.json.
type routeGroup struct {
	name, description string
	routes            []route
}

func routeGroups() []routeGroup {
	return []routeGroup{
		{"Intake", "Publishing events, and taking providers' webhooks.", intakeRoutes()},
		{
			"Endpoints", "The URLs that webhooks go to.",
			slices.Concat(endpointRoutes(), endpointActionRoutes(), recoveryRoutes()),
		},
		{"Formats", "How webhooks are written and signed.", formatRoutes()},
		{"Event types", "The catalogue of the types that merchants can ask for.", eventTypeRoutes()},
		{"Events", "Finding events and their attempts, and sending them again.",
			slices.Concat(eventRoutes(), eventActionRoutes(), retractionRoutes())},
		{"States", "The latest state of payments and other resources, and the feed of events.", stateRoutes()},
		{"Sources", "The providers whose webhooks come in, and the payments that are followed there.",
			slices.Concat(sourceRoutes(), paymentRoutes())},
		{"Orders", "What a shop has asked to be paid, and whether it has been.", orderRoutes()},
		{"Problems", "What needs a person.", problemRoutes()},
		{"Usage", "Each tenant's events and deliveries by day, for billing.", usageRoutes()},
		{"Administration", "Keys, links that sign people in, tenants, the audit log and overviews.",
			slices.Concat(keyRoutes(), tenantRoutes())},
		{"Hold", "Stopping all deliveries of an environment for a time.", holdRoutes()},
		{"Erasure", "Erasing payers' data, and deleting tenants. Neither can be undone.", erasureRoutes()},
		{"Status", "The server itself. These need no key.", statusRoutes()},
	}
}
