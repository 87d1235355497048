package console

var eventWords = map[string]string{
	"standing.succeeded":       "Delivered",
	"standing.pending":         "Pending",
	"standing.retrying":        "Retrying",
	"standing.failed":          "Failed",
	"standing.dismissed":       "Dismissed",
	"standing.unsent":          "No endpoint",
	"reason.exhausted":         "Every attempt failed, and no more are planned.",
	"reason.gone":              "The server answered 410, which ends a delivery at once.",
	"reason.rejected":          "The server rejected it five times in a row in the same way.",
	"reason.dismissed":         "Someone dismissed this delivery. A recovery skips it; a replay sends it again.",
	"reason.endpoint_disabled": "The endpoint was disabled at the time.",
	"reason.endpoint_deleted":  "The endpoint was deleted.",
	"notice.replayed":          "Replay started. The event keeps its id.",
	"notice.dismissed":         "Deliveries dismissed: %d.",
	"notice.reprocessed":       "Reprocessed. This is the new event.",

	"notice.warn_replayed":       "Some of the replay was not sent. Deliveries being sent: %d.",
	"notice.warn_none_dismissed": "Nothing was dismissed: no delivery was waiting or failed.",
	"notice.erased":              "Erased.",
	"notice.erased_and_ended":    "Erased. Deliveries that were ended unsent: %d.",
	"problem.internal_merchant":  "Something went wrong in the server. Try again, and tell the operator if it happens again.",
	"problem.still_pending":      "Nothing was erased, because deliveries are in progress. Wait for them, or press Erase again and tick the box that ends them.",

	"fate.sent":     "Being sent now",
	"fate.paused":   "Not sent yet: it waits until the endpoint is resumed",
	"fate.disabled": "Not sent: the endpoint is disabled",
	"fate.deleted":  "Not sent: the endpoint was deleted",

	"tab.pending":   "In progress",
	"tab.failed":    "Failed",
	"tab.dismissed": "Dismissed",
	"tab.succeeded": "Delivered",

	"match.event":    "Event",
	"match.events":   "Events",
	"match.payment":  "Payment",
	"match.resource": "Resource",
	"match.endpoint": "Endpoint",
	"match.source":   "Source",
	"match.tenant":   "Tenant",
}
