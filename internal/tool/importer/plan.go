package importer

import (
	"encoding/json"
	"fmt"

	"github.com/chasqui-hooks/chasqui/internal/lib/strictjson"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Plan is what is to be stored, with what was noticed while reading it.
type Plan struct {
	entries       []*entry
	tenants       []webhook.TenantEntry
	eventTypes    []webhook.EventType
	knownTypes    map[string]bool                   // those that the server's catalogue has
	kept          []Note                            // about no one endpoint
	formats       map[string]webhook.FormatSettings // those that the server lacks
	defaultFormat string                            // the one to make the default, if any
	warnings      []Note                            // about no one endpoint
	leftBehind    []Note
}

// An entry is one endpoint of the input.
type entry struct {
	record
	place    string                // where the input has it, such as "line 7"
	cleared  []string              // the fields that the input has as empty, and does not just leave out
	outcome  webhook.ImportSummary // what the server would do with it and, once it is stored, has done
	faults   []string
	warnings []string
	repeated bool // an earlier entry says the same
	done     bool // it has been stored, or need not be
	// expectsNewKey is set where the plan says already that the key cannot be carried over.
	expectsNewKey bool
}

// A record is an endpoint as JSON Lines write it.
type record struct {
	Name
	webhook.EndpointChange
	// These two come from an export.
	Carried *webhook.Carried `json:"carried,omitzero"`
	Damaged bool             `json:"damaged,omitzero"`
}

// decode reads the entry from JSON.
func (e *entry) decode(text []byte) {
	e.fail(strictjson.Decode(text, &e.record))
	// Once decoded, false and empty text look like a field that was left out, which would keep its stored value.
	var given map[string]json.RawMessage
	_ = json.Unmarshal(text, &given) // Any fault has been noted above.
	e.cleared = webhook.SettingNames(func(setting webhook.Setting) bool {
		value := string(given[setting.Key])
		return setting.Clearable && (value == "false" || value == `""`)
	})
}

// request returns what the server is asked to store.
func (e *entry) request() webhook.EndpointImport {
	return webhook.EndpointImport{EndpointChange: e.EndpointChange, Cleared: e.cleared, Carried: e.Carried}
}

// staysDeleted reports whether the server's check has found the endpoint deleted.
func (e *entry) staysDeleted() bool { return e.outcome.Endpoint == nil }

func (e *entry) fail(err error) {
	if err != nil {
		e.faults = append(e.faults, err.Error())
	}
}

func (e *entry) warn(format string, args ...any) {
	e.warnings = append(e.warnings, fmt.Sprintf(format, args...))
}

// good reports whether the entry is to be stored, as far as is known.
func (e *entry) good() bool { return len(e.faults) == 0 && !e.repeated }

func (p *Plan) goodEntries() (good []*entry) {
	for _, e := range p.entries {
		if e.good() {
			good = append(good, e)
		}
	}
	return good
}

func (p *Plan) leave(place, format string, args ...any) {
	p.leftBehind = append(p.leftBehind, Note{place, fmt.Sprintf(format, args...)})
}
