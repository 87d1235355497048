package webhook

import (
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// CheckTypedList refuses an entry of a typed list of event types that is several types without commas between them,
// since it would match no event. A provider's type can have a space, as in Payment Completed, but then it has none of
// the punctuation of payment.approved or order_created. Entries that were stored before pass, so that the rest of
// their list can be edited. The API has no need of this, since JSON leaves no doubt where an entry ends.
func CheckTypedList(entries, before []string) error {
	for _, entry := range entries {
		if len(strings.Fields(entry)) > 1 && strings.ContainsAny(entry, "._/;") && !slices.Contains(before, entry) {
			return apperr.Invalid("event_types", "%.80q would be taken as one type; put commas between types", entry)
		}
	}
	return nil
}
