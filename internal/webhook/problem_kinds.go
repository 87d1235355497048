package webhook

// The kinds of problem. They are stored and are part of the API, so none can be renamed.
const (
	ProblemEndpointFailing     ProblemKind = "endpoint_failing"
	ProblemEndpointPaused      ProblemKind = "endpoint_paused"
	ProblemEndpointBehind      ProblemKind = "endpoint_behind"
	ProblemEndpointDisabled    ProblemKind = "endpoint_disabled"
	ProblemEndpointDamaged     ProblemKind = "endpoint_damaged"
	ProblemEndpointChallenged  ProblemKind = "endpoint_challenged"
	ProblemEventRefused        ProblemKind = "event_refused"
	ProblemDeliveriesFailed    ProblemKind = "deliveries_failed"
	ProblemCertificateExpiring ProblemKind = "certificate_expiring"
	ProblemTypeMistyped        ProblemKind = "type_mistyped"
	ProblemFilterMistyped      ProblemKind = "filter_mistyped"

	ProblemSourceFailing   ProblemKind = "source_failing"
	ProblemSourceRefusing  ProblemKind = "source_refusing"
	ProblemWebhookTooLarge ProblemKind = "webhook_too_large"
	ProblemSourceBehind    ProblemKind = "source_behind"
	ProblemSourceGap       ProblemKind = "source_gap"
	ProblemNoLookups       ProblemKind = "source_without_lookups"
	ProblemNoPaymentIDs    ProblemKind = "webhooks_name_no_payment"
	ProblemLookupFailing   ProblemKind = "lookup_failing"
	ProblemUnknownStatus   ProblemKind = "status_unknown"
	ProblemAmountUnread    ProblemKind = "amount_unread"
	ProblemWebhooksUnheard ProblemKind = "webhooks_unheard"

	ProblemPaymentsUnheard   ProblemKind = "payments_unheard"
	ProblemSourceMissing     ProblemKind = "source_missing"
	ProblemPaymentsAbandoned ProblemKind = "payments_abandoned"
	ProblemTenantMistyped    ProblemKind = "tenant_mistyped"
	ProblemWrongEnvironment  ProblemKind = "wrong_environment"
	ProblemVersionIgnored    ProblemKind = "version_ignored"

	ProblemOrdersUnheard       ProblemKind = "orders_unheard"
	ProblemOrderOverpaid       ProblemKind = "order_overpaid"
	ProblemPaymentMoved        ProblemKind = "order_lost_payment"
	ProblemOrderPartlyPaid     ProblemKind = "order_partly_paid"
	ProblemMoneyUncounted      ProblemKind = "order_money_uncounted"
	ProblemPaymentWithoutOrder ProblemKind = "payment_without_order"

	ProblemHold           ProblemKind = "hold"
	ProblemDiskNearlyFull ProblemKind = "disk_nearly_full"
	ProblemCannotStore    ProblemKind = "cannot_store"
	ProblemDatabaseUnused ProblemKind = "database_unused"
	ProblemMasterKeyLost  ProblemKind = "master_key_lost"
	ProblemChoreFailing   ProblemKind = "chore_failing"
	ProblemProxyDown      ProblemKind = "proxy_down"
	ProblemHTTPSDown      ProblemKind = "https_down"
	ProblemHTTPSAtRisk    ProblemKind = "https_at_risk"
	ProblemHTTPSExpiring  ProblemKind = "https_expiring"
	ProblemOutboxDown     ProblemKind = "outbox_down"
	ProblemOutboxBehind   ProblemKind = "outbox_behind"
	ProblemOutboxRefused  ProblemKind = "outbox_refused"
	ProblemKeyExpiring    ProblemKind = "key_expiring"
	ProblemKeyExpired     ProblemKind = "key_expired"
)

// AboutProblem is what all problems of one kind have in common. In its sentences %[1]s and so on stand for the details
// of one problem. Merchants read those about endpoints, so these name no flag and no command.
type AboutProblem struct {
	Subject SubjectType
	// IsPast is set if removing the cause may not end the problem, because it is about events that have been missed.
	IsPast          bool
	Message, Remedy string
}

// RemedyLocked replaces a remedy for a merchant who may not change the settings that it names.
const RemedyLocked = "Ask the operator, who has locked the setting that must change."

// RemedySettings has, for some kinds of problem, the endpoint's settings of which the remedy changes at least one.
var RemedySettings = map[ProblemKind][]string{
	ProblemEndpointPaused:      {"status"},
	ProblemEndpointDisabled:    {"status"},
	ProblemEndpointBehind:      {"rate_limit", "max_in_flight"},
	ProblemCertificateExpiring: {"tls"},
	ProblemTypeMistyped:        {"event_types"},
	ProblemFilterMistyped:      {"filter"},
}

// ProblemKinds describes each kind of problem.
var ProblemKinds = map[ProblemKind]AboutProblem{
	ProblemEndpointFailing: {
		AboutEndpoint, false,
		"Every attempt fails. The last failure was: %[1]s.",
		"Repair the receiver, or correct the endpoint's URL or secret. Then recover the endpoint.",
	},
	ProblemEndpointPaused: {
		AboutEndpoint, false,
		"The endpoint is paused, and events wait for it.",
		"Resume the endpoint.",
	},
	ProblemEndpointBehind: {
		AboutEndpoint, false,
		"Events are long overdue, since the endpoint takes them too slowly.",
		"Raise the endpoint's rate limit or its limit of attempts at once, or make the receiver answer faster.",
	},
	ProblemEndpointDisabled: {
		AboutEndpoint, true,
		"The endpoint is disabled, and has missed events.",
		"Repair the receiver, resume the endpoint and recover it. If it is no longer needed, delete it.",
	},
	ProblemEndpointDamaged: {
		AboutEndpoint, false,
		"The endpoint's stored settings cannot be read, and events wait for it.",
		"The operator must give the endpoint all its settings and its secret again, or delete it.",
	},
	ProblemEndpointChallenged: {
		AboutEndpoint, true,
		"The host's firewall has answered with a bot challenge. That counts as a success, but the receiver has not " +
			"seen those events.",
		"Exempt the endpoint's URL from the host's bot protection. Then recover it, including delivered events.",
	},
	ProblemEventRefused: {
		AboutEndpoint, false,
		"The event %[1]s keeps failing. The last failure was: %[2]s.",
		"Make the receiver take that event, and then recover the endpoint. If it is not needed, dismiss the event.",
	},
	ProblemDeliveriesFailed: {
		AboutEndpoint, true,
		"Deliveries have failed, and will not be tried again. The oldest is that of the event %[1]s.",
		"Repair the receiver, and then recover the endpoint.",
	},
	ProblemCertificateExpiring: {
		AboutEndpoint, false,
		"A certificate in the endpoint's TLS settings is valid only until %[1]s, after which every attempt fails.",
		"Give the endpoint a new certificate.",
	},
	ProblemTypeMistyped: {
		AboutEndpoint, true,
		"The endpoint has not got events of the type %[1]s, and it takes %[2]s, so one of the two looks mistyped.",
		"Correct the endpoint's event types, and recover it including unsent events. If the events have the wrong " +
			"type, they must be published again.",
	},
	ProblemFilterMistyped: {
		AboutEndpoint, true,
		"The endpoint has not got events of the type %[1]s, which lack the field %[2]s that its filter needs.",
		"Correct the filter, whose fields are paths within the event's data, and recover the endpoint including " +
			"unsent events. If the filter is meant to leave out the rest, acknowledge this problem.",
	},

	ProblemSourceFailing: {
		AboutSource, false,
		"Requests to the provider keep failing, so no payment settles. The last failure was: %[1]s.",
		"Correct the source's token or its other settings. Its payments are then looked up by themselves.",
	},
	ProblemSourceRefusing: {
		AboutSource, true,
		"The source has refused every signed webhook. The last refusal was: %[1]s.",
		"Give the source the provider's present signing secret, or remove the cause that the refusal names. Unless " +
			"the provider retries, have it send those webhooks again.",
	},
	ProblemWebhookTooLarge: {
		AboutSource, true,
		"The source has refused a signed webhook for its size: %[1]s.",
		"Raise the server's --max-body, have the provider send that webhook again, and acknowledge this problem.",
	},
	ProblemSourceBehind: {
		AboutSource, false,
		"Lookups are long overdue, so payments settle late.",
		"Raise the source's rate limit. If the provider has asked for a pause, ask it for a higher limit.",
	},
	ProblemSourceGap: {
		AboutSource, true,
		"Catch-up could not read a part of the provider's list, so payments may be missing: %[1]s.",
		"Compare that time's orders with the provider, and watch those that differ. Then acknowledge this problem.",
	},
	ProblemNoLookups: {
		AboutSource, true,
		"The application waits for payment.reconciled or order.reconciled, and this source makes no lookups, so its " +
			"payments lead to neither.",
		"Give the source a token for lookups. The payments of its stored webhooks are then looked up by themselves.",
	},
	ProblemNoPaymentIDs: {
		AboutSource, true,
		"None of the source's latest webhooks names a payment, so they lead to no lookup.",
		"Set the source's payment_id_field to where the provider puts the payment's id. The stored webhooks are " +
			"then read again.",
	},
	ProblemLookupFailing: {
		AboutSource, true,
		"The payment %[1]s cannot be looked up. The last failure was: %[2]s.",
		"Check that the source's token is of the payment's account. If there is no such payment, delete its watch.",
	},
	ProblemUnknownStatus: {
		AboutSource, true,
		"The payment %[1]s has the status %[2]s, for which the source knows no state, so nobody can tell if it is paid.",
		"Add that status to the source's reconcile.states, and then watch again each payment whose state is unknown.",
	},
	ProblemAmountUnread: {
		AboutSource, true,
		"The payment %[1]s is paid, and its amount could not be read, so the application cannot check it.",
		"Correct the source's reconcile.amount_field, and then watch again each payment that has no amount.",
	},
	ProblemWebhooksUnheard: {
		AboutSource, true,
		"The source's webhooks have gone nowhere, since its tenant had no endpoint.",
		"Give the tenant an endpoint, and recover that including unsent events.",
	},

	ProblemPaymentsUnheard: {
		AboutTenant, true,
		"No endpoint has taken the payment.reconciled of the payment %[1]s, and maybe of later ones.",
		"Give the tenant an endpoint whose event types and filter let payment.reconciled through, and recover that " +
			"including unsent events.",
	},
	ProblemSourceMissing: {
		AboutTenant, false,
		"The endpoint %[1]s waits for payment.reconciled or order.reconciled, and the tenant's last source has been " +
			"deleted.",
		"Create the source again under its old id, and watch the open payments. Otherwise delete the endpoint.",
	},
	ProblemPaymentsAbandoned: {
		AboutTenant, true,
		"The source %[1]s was deleted while it had open payments (%[2]s), so they and their orders can no longer " +
			"settle.",
		"Create the source again under its old id and watch those payments, or settle them yourself. Then " +
			"acknowledge this problem.",
	},
	ProblemTenantMistyped: {
		AboutTenant, true,
		"Events have been published to this tenant, which has no endpoint. Its id looks like a mistyped %[1]s.",
		"Publish those events again to %[1]s, and acknowledge this problem.",
	},
	ProblemWrongEnvironment: {
		AboutTenant, true,
		"Events have been published to this tenant in an environment without endpoints, and it has one in %[1]s.",
		"Publish those events again with a key of %[1]s, and acknowledge this problem. If the environment is right, " +
			"add the endpoint here and recover it including unsent events.",
	},
	ProblemVersionIgnored: {
		AboutTenant, true,
		"The event %[1]s has a version below its resource's, so receivers ignore it and the state has not changed.",
		"Publish that state again with a higher version or with none, and acknowledge this problem.",
	},

	ProblemOrdersUnheard: {
		AboutTenant, true,
		"No endpoint has taken the order.reconciled of the order %[1]s, and maybe of later ones.",
		"Give the tenant an endpoint whose event types and filter let order.reconciled through, and recover that " +
			"including unsent events.",
	},
	ProblemOrderOverpaid: {
		AboutTenant, true,
		"More has been paid for the order %[1]s than it costs: %[2]s, before any partial refunds, for an order of " +
			"%[3]s.",
		"Refund the excess at the provider, or correct the order's amount.",
	},
	ProblemPaymentMoved: {
		AboutTenant, true,
		"The order %[1]s was paid and may have been shipped, and its payment has since been given another reference.",
		"Watch the payment with its right reference. If the new one is right, call this order back or ask for its money.",
	},
	ProblemOrderPartlyPaid: {
		AboutTenant, true,
		"Only a part of the order %[1]s has been paid, %[2]s of %[3]s, and the rest has not come.",
		"Ask the buyer for the rest, refund the part, or correct the order's amount.",
	},
	ProblemMoneyUncounted: {
		AboutTenant, true,
		"The order %[1]s has a payment in another currency or of unknown amount, which does not count.",
		"Refund that payment, or correct the order's currency. If you accept it, ship the order yourself and " +
			"acknowledge this problem.",
	},
	ProblemPaymentWithoutOrder: {
		AboutTenant, true,
		"The payment %[2]s at the source %[3]s is paid, and no order has its reference, which is %[1]s.",
		"Put the order, watch the payment with its order's reference, or refund it.",
	},

	ProblemHold: {
		AboutServer, false,
		"Deliveries are on hold: %[1]s.",
		"Lift the hold.",
	},
	ProblemDiskNearlyFull: {
		AboutServer, false,
		"The database's disk is nearly full. Once it is full, events and webhooks are refused.",
		"Make room on the disk, or shorten the server's --retention.",
	},
	ProblemCannotStore: {
		AboutServer, false,
		"The database takes no events: %[1]s.",
		"Remove that cause. Publishers and providers get 503 meanwhile, and must try again.",
	},
	ProblemChoreFailing: {
		AboutServer, false,
		"A node keeps failing to %[1]s.",
		"The node's log has the cause.",
	},
	ProblemDatabaseUnused: {
		AboutServer, false,
		"The server runs on a database that has never had an API key, so it refuses all webhooks and events.",
		"If it had data before, check its volume, working directory and --db, and restart it. " +
			"If it is new, create a key.",
	},
	ProblemMasterKeyLost: {
		AboutServer, false,
		"The file %[1]s no longer holds the master key, without which the server cannot start again.",
		"Before you stop the server, put the key back. It saves a copy beside that file if it can, " +
			"with .rescued in the name; otherwise use your own copy.",
	},
	ProblemProxyDown: {
		AboutServer, false,
		"A node cannot use its egress proxy, so it sends nothing.",
		"Repair the proxy, or correct the server's --egress-proxy. The node's log has the cause.",
	},
	ProblemHTTPSDown: {
		AboutServer, false,
		"A node cannot serve HTTPS, so providers and browsers cannot reach it: %[1]s.",
		"Remove that cause. The node tries again by itself, and a restart can shorten the wait.",
	},
	ProblemHTTPSAtRisk: {
		AboutServer, false,
		"HTTPS still works, but a node cannot renew its certificate or open a port: %[1]s.",
		"Remove that cause before the certificate expires. The node tries again by itself.",
	},
	ProblemHTTPSExpiring: {
		AboutServer, false,
		"The server's certificate is valid only until %[1]s, after which providers cannot reach it.",
		"Replace the files of --tls-cert and --tls-key, or remove what keeps the renewal from working.",
	},
	ProblemKeyExpiring: {
		AboutServer, false,
		"The key %[1]s is in use, and expires at %[2]s. From then on nothing can publish or read with it.",
		"Give what uses the key a new one, and then revoke this one.",
	},
	ProblemKeyExpired: {
		AboutServer, false,
		"The key %[1]s expired at %[2]s and is still sent, so events and requests are refused.",
		"Give what uses the key a new one, publish again what was refused, and then revoke this one.",
	},
	ProblemOutboxDown: {
		AboutServer, false,
		"A node cannot work on the outbox, so the application's events wait there.",
		"Repair the application's database, or correct the server's --outbox. The node's log has the cause.",
	},
	ProblemOutboxBehind: {
		AboutServer, false,
		"Rows have waited in the outbox for long without becoming events.",
		"The node's log has the cause. A transaction of the application may be holding a lock on them.",
	},
	ProblemOutboxRefused: {
		AboutServer, false,
		"The outbox has rows that could not become events (%[1]s).",
		"Their column error has the cause. Correct each row and set its error to NULL, or delete it.",
	},
}
