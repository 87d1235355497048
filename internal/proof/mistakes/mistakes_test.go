package mistakes

import (
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// mistake is something that goes wrong. It says nothing of how it should end.
type mistake struct {
	name      string
	where     place
	make      maker
	provider  newMock
	shopTakes string // the type of event, payment.reconciled by default
}

// maker makes a mistake, and returns what removes its cause. That sends nothing which has been missed.
type maker func(*world) (repair func())

const slipForPaid = "payment.payed"

var mistakes = slices.Concat(paymentMistakes, withOrders(orderMistakes))

var paymentMistakes = []mistake{
	{name: "the shop has another secret", where: inReach, make: wrongSecret},
	{name: "a secret is rotated without overlap or telling", where: inReach, make: rotateUntold},
	{name: "the URL has a wrong path", where: inReach, make: wrongPath},
	{name: "the URL has https for a plain port", where: inReach, make: wrongScheme},
	{name: "the URL has no scheme", make: patch(shop, `{"url":"shop/webhooks"}`, `{}`)},
	{name: "the host redirects", where: inReach, make: behind(merchant, redirect)},
	{name: "the merchant is down", where: inReach, make: behind(merchant, answering(503))},
	{name: "the shop's route takes no POST", where: inReach, make: behind(shop, answering(405))},
	{name: "the merchant answers 410", where: inReach, make: behind(merchant, answering(410))},
	{name: "the merchant's host throttles all", where: inReach, make: behind(merchant, throttle)},
	{name: "the merchant crashes on refunds", where: inReach, make: behind(merchant, crashOnRefunds)},
	{name: "a firewall challenges with 202", where: inReach, make: behind(shop, challenge)},
	{name: "the receiver's certificate has expired", where: inReach, make: expiredCertificate},
	{name: "the receiver's authority is not given", where: inReach, make: unknownAuthority},
	{name: "a client certificate is about to expire", where: inReach, make: expiringCertificate},
	{name: "the timeout is too short", where: inReach, make: shortTimeout},
	{
		name: "an endpoint without retries meets a blip", where: inReach,
		make: blipAfter(patch(merchant, `{"schedule":[]}`, `{}`)),
	},
	{name: "an endpoint is left paused", make: patch(shop, `{"status":"paused"}`, `{}`)},
	{name: "the shop's endpoint is disabled", where: inStatus, make: disable(shop)},
	{name: "a merchant's endpoint is disabled", where: inStatus, make: disable(merchant)},
	{name: "the shop's endpoint is deleted", where: inSelection, make: deleteEndpoint(shop)},
	{
		name: "an endpoint's rate limit is tiny", where: inLimits,
		make: patch(merchant, `{"rate_limit":0.001}`, `{"rate_limit":null}`),
	},
	{name: "the shop misspells its type", where: inSelection, make: takeTypes(shop, "payment.reconcile")},
	{name: "the shop takes the provider's type", where: inSelection, make: takeTypes(shop, "charge.paid")},
	{name: "a merchant misspells a type", where: inSelection, make: takeTypes(merchant, typePaid, "payment.refuned")},
	{
		name: "a merchant's type has an underscore", where: inSelection,
		make: takeTypes(merchant, "payment_paid", typeRefunded),
	},
	{
		name: "a filter's field begins with data", where: inSelection,
		make: filter(merchant, `{"field":"data.amount","gte":1}`),
	},
	{
		name: "a filter's field is misspelt", where: inSelection,
		make: filter(merchant, `{"field":"curency","eq":"PEN"}`),
	},
	{name: "a filter's number is quoted", make: filter(merchant, `{"field":"amount","gte":"1"}`)},
	{
		name: "the shop filters on the payment", where: inSelection,
		make: filter(shop, `{"field":"payment.state","eq":"paid"}`),
	},

	{name: "the source has a wrong secret", where: inSigning, make: source(`{"secret":"whsec_of_another_account"}`)},
	{name: "the source expects hex", where: inSigning, make: source(`{"hmac":{"encoding":"hex"}}`)},
	{name: "the source names a wrong header", where: inSigning, make: source(`{"hmac":{"header":"X-Signature"}}`)},
	{name: "the source's provider is changed", make: source(`{"provider":"stripe"}`)},
	{name: "the source is of another provider", where: inLookups, make: wrongProvider},
	{name: "the token is wrong", where: inLookups, make: source(`{"reconcile":{"token":"sk_test_revoked"}}`)},
	{
		name: "Stripe's token is wrong", where: inLookups,
		make: source(`{"reconcile":{"token":"sk_test_revoked"}}`), provider: providertest.Stripe,
	},
	{name: "the token is of another account", where: inLookups, make: providerFault(providertest.NotFound)},
	{name: "the provider shows a maintenance page", where: inLookups, make: providerFault(providertest.HTML)},
	{name: "the lookup path is wrong", where: inLookups, make: source(`{"reconcile":{"lookup_path":"/charges/{id}"}}`)},
	{
		name: "the status field is wrong", where: inLookups,
		make: source(`{"reconcile":{"status_field":"charge.status"}}`),
	},
	{
		name: "the amount field is wrong", where: inLookups,
		make: source(`{"reconcile":{"amount_field":"charge.total"}}`),
	},
	{name: "the id field is wrong", where: inLookups, make: source(`{"payment_id_field":"data.id"}`)},
	{
		name: "the states leave out paid", where: inLookups,
		make: source(`{"reconcile":{"states":{"paid":["approved"],"pending":["open"]}}}`),
	},
	{name: "lookups are turned off", where: inLookups, make: source(`{"reconcile":null}`)},
	{name: "the source's rate limit is tiny", where: inLimits, make: source(`{"reconcile":{"rate_limit":0.001}}`)},
	{name: "the source is deleted", where: inLookups, make: deleteSource},
	{name: "the source is under a wrong tenant", where: inSelection, make: sourceOfWrongTenant},
	{name: "the provider posts to a wrong URL", make: wrongInbox},
	{name: "Stripe posts to a wrong URL", make: wrongInbox, provider: providertest.Stripe},

	{name: "the publisher misspells the tenant", where: inPublisher, make: publishing(publisher{tenant: "bakrey"})},
	{name: "the publisher misspells a type", where: inPublisher, make: publishing(publisher{paidType: slipForPaid})},
	{name: "the publisher begins to count versions", where: inPublisher, make: publishing(publisher{refundVersion: 2})},
	{name: "the publisher's key is unknown", where: inPublisher, make: publishing(publisher{key: "revoked"})},
	{name: "the publisher has the test key", where: inPublisher, make: publishWithTestKey},
	{name: "a hold is forgotten", make: hold},

	{name: "--hold is left on", make: flags(func(c *server.Config) { c.Hold = true })},
	{
		name: "--allow-network is missing", where: inReach,
		make: flags(func(c *server.Config) { c.Policy.Allowed = nil }),
	},
	{name: "--max-body refuses events", where: inMaxBody, make: flags(func(c *server.Config) { c.MaxBody = 200 })},
	{
		name: "--max-body refuses webhooks", where: inMaxBody,
		make: flags(func(c *server.Config) { c.MaxBody = 330 }), provider: providertest.Stripe,
	},
	{
		name: "--retention is a minute", where: inReach,
		make: blipAfter(flags(func(c *server.Config) { c.Retention = time.Minute })),
	},
	{
		name: "--schedule has no retries", where: inReach,
		make: blipAfter(flags(func(c *server.Config) { c.Schedule = webhook.Schedule{} })),
	},
	{name: "--egress-proxy lacks its password", where: inProxy, make: proxyWithoutPassword},
	{name: "--outbox names a wrong database", where: inOutbox, make: wrongOutbox},
	{name: "outbox rows have an invalid tenant", where: inPublisher, make: invalidOutboxRows},
	{name: "a backup is restored", make: restore(func(*world) {})},
	{name: "a restore brings an old secret back", where: inReach, make: restore(func(w *world) { rotateUntold(w)() })},
}

// lookMeant are the mistakes that no server could tell from what somebody else does on purpose.
var lookMeant = []mistake{
	{name: "a catch-all page answers 200", make: behind(shop, answering(200))},
	{name: "the amounts are in other units", make: source(`{"reconcile":{"amount_units":"major"}}`)},
	{name: "a merchant's endpoint is deleted", make: deleteEndpoint(merchant)},
	{name: "a merchant leaves out a type", make: takeTypes(merchant, typePaid)},
	{name: "a filter has a wrong value", make: filter(merchant, `{"field":"currency","eq":"USD"}`)},
	{name: "the publisher names an unlike tenant", make: publishing(publisher{tenant: "merchant-7"})},
}
