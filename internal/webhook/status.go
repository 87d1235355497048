package webhook

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// MaxStatus is the longest status that a publisher can give a resource, in bytes.
const MaxStatus = 60

func checkStatus(status string) error {
	if !IsLine(status, MaxStatus) {
		return apperr.Invalid("status", "must be one line of at most %d bytes, such as approved", MaxStatus)
	}
	return nil
}

// PublishedStatus returns the status that the event's publisher gave its resource. It is "" for a provider's status.
func (h Head) PublishedStatus() string {
	if h.Source != nil || h.Resource == nil {
		return ""
	}
	return h.Resource.Status
}

// LatestStatus returns the status that a payment's publisher gave last, or "". It takes the payment's state, which is
// zero if there is none, and its latest events. An event can give a status without being a snapshot, so the state
// alone would call a payment approved that has been refunded since.
func LatestStatus(state State, newestFirst []Event) string {
	if state.SourceID != "" {
		return ""
	}
	status, at := state.Status, state.UpdatedAt
	var version *int64
	if state.ID != "" {
		version = &state.Version
	}
	for _, e := range newestFirst {
		// A retraction raises the version of the state that it brings back, and the publisher's count knows nothing
		// of that.
		if e.ID == ZeroIfNull(state.EventID) && e.Resource != nil {
			version = e.Resource.Version
		}
	}
	for _, e := range slices.Backward(newestFirst) {
		if e.PublishedStatus() == "" || e.PaymentID() == "" || e.RetractionID != "" {
			continue
		}
		isLater := !e.AcceptedAt.Std().Before(at.Std())
		if version != nil && e.Resource.Version != nil {
			isLater = *e.Resource.Version > *version
		}
		if isLater {
			status, at = e.Resource.Status, e.AcceptedAt
			if e.Resource.Version != nil {
				version = e.Resource.Version
			}
		}
	}
	return status
}
