package console

import (
	"maps"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// words are the phrases that a page chooses by a value, such as a status.
var words = joined(commonWords, stakeWords, eventWords, retractionWords, inboxWords, orderWords, nextStepWords, settingWords())

// settingWords are the labels and hints that an endpoint's settings have in their tags.
func settingWords() map[string]string {
	all := map[string]string{}
	for _, setting := range webhook.Settings {
		all["label."+setting.Key], all["hint."+setting.Key] = setting.Label, setting.Hint
	}
	maps.DeleteFunc(all, func(_, phrase string) bool { return phrase == "" })
	return all
}

func joined[V any](parts ...map[string]V) map[string]V {
	all := map[string]V{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

var commonWords = map[string]string{
	"environment.live": "Live",
	"environment.test": "Test",
	"theme.auto":       "Auto",
	"theme.light":      "Light",
	"theme.dark":       "Dark",

	"health.healthy":  "Healthy",
	"health.failing":  "Failing",
	"health.retrying": "Retrying",
	"health.behind":   "Missed events",
	"health.troubled": "Needs attention",
	"health.blocked":  "Blocked",
	"health.paused":   "Paused",
	"health.on_hold":  "On hold",
	"health.disabled": "Disabled",

	"disabled.gone":    "It answered 410 five times in a row.",
	"disabled.failing": "It had nothing but failures for five days.",

	"action.event.replay":           "Replayed an event",
	"action.event.dismiss":          "Dismissed an event",
	"action.event.reprocess":        "Reprocessed an event",
	"action.retraction.create":      "Retracted events",
	"action.endpoint.create":        "Created an endpoint",
	"action.endpoint.update":        "Changed an endpoint",
	"action.endpoint.delete":        "Deleted an endpoint",
	"action.endpoint.disable":       "Disabled an endpoint",
	"action.endpoint.recover":       "Recovered an endpoint",
	"action.endpoint.test":          "Sent a test event",
	"action.endpoint.read_secret":   "Read a signing secret",
	"action.endpoint.rotate_secret": "Rotated a signing secret",
	"action.source.create":          "Created a source",
	"action.source.update":          "Changed a source",
	"action.source.delete":          "Deleted a source",
	"action.source.reconcile":       "Started a reconciliation",
	"action.watch.delete":           "Stopped watching a payment",
	"action.order.delete":           "Deleted an order",
	"action.format.put":             "Saved a format",
	"action.format.delete":          "Deleted a format",
	"action.event_type.put":         "Saved an event type",
	"action.event_type.delete":      "Deleted an event type",
	"action.tenant.put":             "Saved a tenant’s name and metadata",
	"action.db.rekey":               "Changed the database’s keys",
	"action.event.erase":            "Erased an event’s payload",
	"action.resource.erase":         "Erased a state and its events’ payloads",
	"action.tenant.delete":          "Deleted a tenant",
	"action.hold.place":             "Held all deliveries",
	"action.problem.acknowledge":    "Acknowledged a problem",
	"action.hold.lift":              "Lifted the hold",
	"action.endpoints.export":       "Exported endpoints",
	"action.key.create":             "Created a key",
	"action.key.revoke":             "Revoked a key",
	"action.console_link.create":    "Created a console link for a member of staff",
	"action.portal_link.create":     "Created a sign-in link",

	"notice.created":             "Endpoint created. Give its server the signing secret below.",
	"notice.saved":               "Changes saved. They apply from the next attempt.",
	"notice.deleted":             "Endpoint deleted.",
	"notice.active":              "The endpoint is active.",
	"notice.paused":              "The endpoint is paused.",
	"notice.disabled":            "The endpoint is disabled.",
	"notice.hold_lifted":         "The hold is lifted. All that is due is being sent.",
	"notice.acknowledged":        "The problem is acknowledged.",
	"notice.tested":              "Test event created.",
	"notice.revealed":            "The signing secret is shown below. Reading it is recorded in the audit log.",
	"notice.rotated":             "Secret rotated. Give the server the new one below, and remove the old one from it.",
	"notice.rotated_later":       "Secret rotated. The new one below signs only once the overlap ends, so have the server accept both until then.",
	"notice.recovered_in_flight": "Recovery started. Deliveries to send again: %d. Being attempted now, and sent again if they fail: %d.",
	"notice.warn_recovered_some": "Recovery started. Deliveries to send again: %d. Disabled endpoints that were left out: %d.",
	"notice.recovered":           "Recovery started. Deliveries to send again: %d.",

	"problem.invalid":          "Something in the request is not valid.",
	"problem.malformed":        "The request could not be read.",
	"problem.unauthorized":     "Your session has ended. Sign in again.",
	"problem.link_ended":       "Your session has ended. Open your webhooks again from the site that sent you here.",
	"problem.other_session":    "This page was opened for another environment or account than the one that this browser is now signed in to.",
	"problem.not_sent":         "This form has not been sent yet.",
	"problem.no_tenant":        "No tenant has this id in this environment. Check its spelling.",
	"problem.forbidden":        "You do not have access to this.",
	"problem.not_found":        "Nothing was found at this address. It may be in the other environment, or have been removed.",
	"problem.conflict":         "That cannot be done as things stand.",
	"problem.gone":             "This is no longer kept.",
	"problem.too_large":        "The form is too large.",
	"problem.rate_limited":     "Too many requests have been made for this account. Try again in a moment.",
	"problem.unavailable":      "The server cannot answer right now. Try again in a moment.",
	"problem.internal":         "Something went wrong in the server. Its log has the cause.",
	"problem.locked":           "This setting is locked, and only the operator can change it.",
	"problem.cross_site":       "This form came from another site, so nothing was done.",
	"problem.key_expired":      "The key has expired. Sign in with a new one.",
	"problem.link_key_expired": "The key that made this link has expired. Ask the site that sent you here for a new link.",
	"problem.unknown_key":      "This key is unknown or has been revoked.",
	"problem.publish_key":      "This key can only publish. Use one with the scope full, read or support.",
	"problem.hidden":           "The payload is hidden from support.",
	"problem.erased":           "The payload has been erased.",
	"problem.spent_link":       "This link has expired or has been used. Ask for a new one where you got it.",

	"scope.full":    "Full: manages endpoints and sees payloads",
	"scope.support": "Support: replays and recovers, and sees no payloads",
	"scope.read":    "Read: sees payloads and changes nothing",

	// These say all that can be wrong with a field, in place of the service's words.
	"field.reason": "Give a reason of up to 1000 bytes. It goes into the audit log.",

	"label.tenant":              "Tenant",
	"label.reason":              "Reason",
	"label.url":                 "URL",
	"label.description":         "Description",
	"label.event_types":         "Event types",
	"label.filter":              "Filter",
	"label.schedule":            "Retry gaps",
	"label.max_in_flight":       "Open requests",
	"label.rate_limit":          "Attempts a second",
	"label.headers":             "Headers",
	"label.tls.ca":              "Certificate authority",
	"label.tls.certificate":     "Client certificate",
	"label.tls.key":             "Private key",
	"label.oauth.token_url":     "Token URL",
	"label.oauth.client_id":     "Client id",
	"label.oauth.client_secret": "Client secret",
	"label.oauth.scope":         "Scopes",
	"label.oauth.audience":      "OAuth audience",

	"hint.max_in_flight": "From 1 to 1000.",
	"hint.rate_limit":    "Such as 10 or 0.5. No limit by default.",
	"hint.tls.ca":        "Trusted in place of the public ones.",

	"checkbox.ordered": "Send each payment’s events one at a time, in order",
	"checkbox.body":    "Send only the event’s data, without the envelope",

	"setting.body":            "Payload",
	"setting.ordered":         "Sequence",
	"setting.secret":          "Signing secret",
	"setting.status":          "Pausing and enabling",
	"setting.since":           "From (UTC)",
	"setting.until":           "Until (UTC)",
	"setting.month":           "Month (UTC)",
	"setting.type":            "Event type",
	"setting.ids":             "Event ids",
	"setting.max_events":      "Events",
	"setting.overlap":         "Overlap",
	"setting.endpoint_id":     "Endpoint",
	"setting.source_id":       "Source",
	"setting.resource_id":     "Payment or resource id",
	"setting.reconcile.oauth": "OAuth",
	"setting.tls":             "TLS",
	"setting.oauth":           "OAuth",
}
