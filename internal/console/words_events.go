package console

var eventWords = map[string]string{
	"standing.succeeded":       "Delivered",
	"standing.pending":         "Pending",
	"standing.retrying":        "Retrying",
	"standing.failed":          "Failed",
	"standing.dismissed":       "Dismissed",
	"standing.unsent":          "No endpoint",
	"reason.exhausted":         "Every attempt failed, and no more are planned. Replay it once the server is fixed.",
	"reason.gone":              "The server answered 410, which ends a delivery at once.",
	"reason.rejected":          "The server rejected it five times in a row in the same way. Replay it once the server is fixed.",
	"reason.dismissed":         "Someone dismissed this delivery. A recovery skips it; a replay sends it again.",
	"reason.endpoint_disabled": "The endpoint was disabled. Enable it, then replay this event or recover all that it missed.",
	"reason.endpoint_deleted":  "The endpoint was deleted.",
	"notice.replayed":          "Replay started. The event keeps its id.",
	"notice.dismissed":         "Deliveries dismissed: %d.",
	"notice.reprocessed":       "Reprocessed. This is the new event.",
}
