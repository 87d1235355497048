package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// MaxEventTypes is how many types an environment's catalogue can have.
const MaxEventTypes = 1000

// EventType is an entry of an environment's catalogue.
type EventType struct {
	Name string `json:"name" doc:"The type, such as payment.approved."`
	EventTypeSettings
}

// EventTypeSettings describe a type of event to merchants.
type EventTypeSettings struct {
	Description string          `json:"description" required:"false" doc:"What the event means."`
	Schema      json.RawMessage `json:"schema,omitzero" doc:"A JSON Schema of its data, for readers. Events are not checked against it."`
	Example     json.RawMessage `json:"example,omitzero" doc:"Its data, as a test sends it in the environment test."`
}

// Validate checks the name and the settings.
func (t EventType) Validate() error {
	if reservedType(t.Name) {
		return apperr.Invalid("name", "%s, %s and chasqui.* are Chasqui's own, and need no entry",
			TypeReconciled, TypeOrderReconciled)
	}
	return cmp.Or(TypeSpelling.Check("name", t.Name), CheckNote("description", t.Description),
		checkObject("schema", t.Schema))
}

// checkObject accepts a JSON object, null or nothing.
func checkObject(field string, value json.RawMessage) error {
	if value == nil || string(value) == "null" || bytes.HasPrefix(value, []byte("{")) {
		return nil
	}
	return apperr.Invalid(field, "must be a JSON object")
}

var ownTypes = []string{
	TypeReconciled, TypeTest, TypeDeliveryFailed, TypeEndpointDisabled, TypeEndpointFailing, TypeEndpointRecovered,
	TypeWatchExpired, TypeSourceGap, TypeSourceFailing, TypeSourceRecovered, TypeVersionIgnored, TypeOrderReconciled,
}

// CheckCatalogued refuses an entry of event_types that matches no type in a catalogue, and names the nearest.
// It passes the entries that the endpoint had before, so that a change of something else is not refused for them.
func CheckCatalogued(entries, before, catalogue []string) error {
	known := slices.Concat(catalogue, ownTypes)
	for i, entry := range entries {
		matches := func(name string) bool { return MatchesType([]string{entry}, name) }
		if !slices.Contains(before, entry) && !reservedType(entry) && !slices.ContainsFunc(known, matches) {
			return apperr.Invalid(fmt.Sprintf("event_types[%d]", i),
				"matches no type in the catalogue; the nearest is %s", suggestType(entry, known))
		}
	}
	return nil
}

// suggestType offers a chasqui.* type only to someone who has evidently meant one. A merchant who mistypes one of a
// platform's types would otherwise be shown a name that the platform's brand hides.
func suggestType(entry string, known []string) string {
	const family, slips = "chasqui", 2
	if first, _, _ := strings.Cut(strings.ToLower(entry), "."); levenshtein.ComputeDistance(first, family) > slips {
		known = slices.DeleteFunc(slices.Clone(known), func(name string) bool {
			return strings.HasPrefix(name, family+".")
		})
	}
	return NearestType(entry, known)
}

// NearestType returns the name that is closest to a type or, for a prefix such as paymnt.*, the closest prefix of a
// name.
func NearestType(entry string, names []string) (nearest string) {
	least := 0
	for _, name := range names {
		if parts, depth := strings.SplitAfter(name, "."), strings.Count(entry, "."); strings.HasSuffix(entry, ".*") &&
			len(parts) > depth {
			name = strings.Join(parts[:depth], "") + "*"
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(entry), strings.ToLower(name)); nearest == "" ||
			distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}

// TestRequest asks for a test event.
type TestRequest struct {
	Type string `json:"type,omitzero" doc:"A type in the catalogue, whose example is sent; only in the environment test. In either, order.reconciled sends an invented order that is paid. By default the event is a chasqui.test."`
}
