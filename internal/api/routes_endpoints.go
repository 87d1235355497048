package api

import (
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type putQuery struct {
	DryRun bool `query:"dry_run" doc:"Make every check, give the same answer without a secret, and store nothing."`
}

func endpointRoutes() []route {
	list := func(c call, filter webhook.EndpointFilter) (webhook.Page[webhook.Endpoint], error) {
		return c.Endpoints(c.ctx, c.tenant, filter)
	}
	return []route{
		change(route{
			id: "createEndpoint", pattern: "POST " + tenantPath + "/endpoints",
			right: service.Manage, status: http.StatusCreated,
			repeatable: true,
			summary:    "Create an endpoint",
			description: "The endpoint gets the events that are accepted from now on. The answer holds its signing " +
				"secret. An id that is taken gets 409.",
		}, func(c call, body webhook.NewEndpoint) (webhook.Endpoint, error) {
			return c.CreateEndpoint(c.ctx, c.tenant, body)
		}),
		get(route{
			id: "listEndpoints", pattern: "GET " + tenantPath + "/endpoints", right: service.Read,
			summary:     "List a tenant's endpoints",
			description: "Each comes with the settings in force and its health, newest first.",
		}, list),
		get(route{
			id: "listAllEndpoints", pattern: "GET /v1/endpoints", right: service.Inspect,
			summary:     "List the endpoints of all tenants",
			description: "Lists the whole environment, newest first.",
		}, list),
		getSmall(route{
			id: "getEndpoint", pattern: "GET " + endpointPath, right: service.Read,
			summary:     "Read an endpoint",
			description: "Shows the settings in force, with secrets masked, and how delivery is going.",
		}, func(c call, _ none) (webhook.Endpoint, error) { return c.Endpoint(c.ctx, c.tenant, c.id) }),
		change(route{
			id: "updateEndpoint", pattern: "PATCH " + endpointPath, right: service.Manage,
			summary: "Change the given fields of an endpoint; null restores a default",
			description: "The change applies from the next attempt. A list or the headers are replaced as a whole, and a " +
				"masked value that is sent back is kept.",
		}, func(c call, _ webhook.EndpointChange) (webhook.Endpoint, error) {
			return c.UpdateEndpoint(c.ctx, c.tenant, c.id, func(current *webhook.EndpointChange) error {
				return decodeBody(c.body, current)
			})
		}),
		put(route{
			id: "putEndpoint", pattern: "PUT " + endpointPath, right: service.Manage,
			summary: "Create or replace an endpoint",
			description: "A secret, format, status, locked, tls or oauth that is left out stays; any other field returns " +
				"to its default. Only the answer that creates it holds the secret.",
		}, func(c call, query putQuery, body webhook.EndpointChange) (webhook.Endpoint, bool, error) {
			return c.PutEndpoint(c.ctx, c.tenant, c.id, body, query.DryRun)
		}),
		operation(route{
			id: "importEndpoint", pattern: "PUT " + endpointPath + "/import", right: service.Manage,
			summary: "Create an endpoint, or correct what was imported",
			description: "Of an endpoint that exists it changes only the given fields that nothing but an import has " +
				"set, and names those that it keeps. One that has been deleted stays so. The list overwrite " +
				"lifts both rules.",
		}, func(c call, query putQuery, body webhook.EndpointImport) (webhook.ImportedEndpoint, error) {
			return c.ImportEndpoint(c.ctx, c.tenant, c.id, body, query.DryRun)
		}),
		remove(route{
			id: "deleteEndpoint", pattern: "DELETE " + endpointPath, right: service.Manage,
			summary:     "Delete an endpoint",
			description: "Its waiting deliveries fail with the reason endpoint_deleted.",
		}, func(c call) error { return c.DeleteEndpoint(c.ctx, c.tenant, c.id) }),
	}
}

func endpointActionRoutes() []route {
	return []route{
		operation(route{
			id: "importEndpoints", pattern: "PUT /v1/endpoints/import", right: service.Administer,
			summary: "Import many endpoints, of any tenants",
			description: "Each is imported as by itself, and a refused one stops no other. One that is refused or " +
				"damaged, or that changes while deliveries wait for it, gets no outcome: import that by itself.",
		}, func(c call, query putQuery, body webhook.ImportBatch) (webhook.ImportedBatch, error) {
			return c.ImportEndpoints(c.ctx, body, query.DryRun)
		}),
		get(route{
			id: "exportEndpoints", pattern: "GET /v1/endpoints/export", right: service.Administer,
			summary: "Export endpoints, which is audited",
			description: "Lists them newest first, in the form that an import takes. Without secrets, signing secrets " +
				"are left out and the others are masked.",
		}, func(c call, query webhook.ExportQuery) (webhook.Page[webhook.ExportedEndpoint], error) {
			return c.ExportEndpoints(c.ctx, query)
		}),
		getSmall(route{
			id: "getEndpointSecret", pattern: "GET " + endpointPath + "/secret", right: service.Manage,
			summary: "Read an endpoint's secret, which is audited",
			description: "Returns the endpoint's newest secret. If signs_from is set, previous_secret alone signs until " +
				"then. Needs a key with the scope full.",
		}, func(c call, _ none) (webhook.SigningSecret, error) { return c.EndpointSecret(c.ctx, c.tenant, c.id) }),
		change(route{
			id: "rotateEndpointSecret", pattern: "POST " + endpointPath + "/rotate-secret",
			right: service.Manage, repeatable: true,
			summary: "Replace an endpoint's secret",
			description: "Generates a new secret. Until the overlap ends, webhooks carry a signature by each of the two; " +
				"where the format has room for one, only that of the old secret, and there is then no overlap " +
				"unless it is asked for.",
		}, func(c call, body webhook.Rotation) (webhook.SigningSecret, error) {
			return c.RotateSecret(c.ctx, c.tenant, c.id, body)
		}),
		change(route{
			id: "recoverEndpoint", pattern: "POST " + endpointPath + "/recover",
			right: service.Repair, status: http.StatusAccepted,
			repeatable: true,
			summary:    "Send again what an endpoint has missed",
			description: "Replays the endpoint's failed deliveries and makes its waiting ones due, for the events " +
				"accepted in a span of time. With include it also sends those that the endpoint never had, or " +
				"has received. It answers with their count and goes on in the background.",
		}, func(c call, body webhook.Recovery) (webhook.Affected, error) {
			return c.Recover(c.ctx, c.tenant, c.id, body)
		}),
		change(route{
			id: "testEndpoint", pattern: "POST " + endpointPath + "/test",
			right: service.Manage, status: http.StatusAccepted,
			repeatable: true,
			summary:    "Send a test event to an endpoint",
			description: "Sends a chasqui.test or a type's example to this endpoint alone, whatever its filters. " +
				"The type order.reconciled sends a sample order, if the endpoint takes that type.",
		}, func(c call, body webhook.TestRequest) (webhook.Receipt, error) {
			return c.SendTest(c.ctx, c.tenant, c.id, body)
		}),
	}
}

func recoveryRoutes() []route {
	return []route{
		change(route{
			id: "recoverAll", pattern: "POST /v1/recover",
			right: service.RepairAll, status: http.StatusAccepted,
			repeatable: true,
			summary:    "Send again what any endpoint has missed",
			description: "Recovers every endpoint that has something to recover in the span, and goes on in the " +
				"background. Repeating it does no harm, unless it includes delivered: then give an Idempotency-Key. " +
				"The answer to a repeat is counted anew.",
		}, func(c call, body webhook.Recovery) (webhook.RecoveryOfAll, error) {
			return c.RecoverAll(c.ctx, body)
		}),
		getSmall(route{
			id: "getRecoveryProgress", pattern: "GET /v1/recover", right: service.Inspect,
			summary: "Read what recoveries have yet to do",
			description: "Counts over all recoveries of the environment. A delivery that has been made due then goes at " +
				"its endpoint's pace.",
		}, func(c call, _ none) (webhook.RecoveryProgress, error) { return c.RecoveryProgress(c.ctx) }),
	}
}
