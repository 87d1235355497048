package webhook

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// An import's overwrite can hold these values as well as the names of fields.
const (
	OverwriteAll     = "all"
	OverwriteDeleted = "deleted" // An endpoint that has been deleted, alone or with its tenant, is made again.
)

// EndpointImport is one endpoint of an import that may be repeated.
type EndpointImport struct {
	EndpointChange           // A field that is left out, false or empty text stays as it is.
	Cleared        []string  `json:"cleared,omitzero" doc:"Fields that the import has as empty or false, such as description, event_types, ordered and rate_limit."`
	Overwrite      Overwrite `json:"overwrite,omitzero" doc:"Fields to set although no import set them last; deleted, to make a deleted endpoint again; or all."`
	Carried        *Carried  `json:"carried,omitzero" doc:"From an export, and for an operator key. With it, a setting that is left out returns to its default."`
}

// ImportedEndpoint is what an import did to an endpoint or, in a dry run, would do.
type ImportedEndpoint struct {
	Endpoint *Endpoint `json:"endpoint,omitzero" doc:"The endpoint afterwards. Left out if it has been deleted, and stays so."`
	ImportEffect
}

// ImportEffect is what an import changes.
type ImportEffect struct {
	Created bool     `json:"created" doc:"The endpoint is new."`
	Changed []string `json:"changed" doc:"The fields that changed in an endpoint that existed."`
	Kept    []string `json:"kept" doc:"The fields that differ from the import's and stay, since no import set them last."`
}

// MaxImportBatch is how many endpoints one request can import.
const MaxImportBatch = 500

// ImportBatch is several endpoints of an import, of any tenants.
type ImportBatch struct {
	Endpoints []NamedImport `json:"endpoints" doc:"From 1 to 500 endpoints."`
}

// NamedImport is one endpoint of an ImportBatch.
type NamedImport struct {
	Tenant string `json:"tenant" doc:"The merchant."`
	ID     string `json:"id" doc:"The endpoint's id."`
	EndpointImport
}

// ImportedBatch is what became of an ImportBatch.
type ImportedBatch struct {
	Data []ImportOutcome `json:"data" doc:"One for each endpoint, in the same order."`
}

// ImportOutcome is what became of one endpoint of an ImportBatch.
type ImportOutcome struct {
	Imported *ImportSummary `json:"imported,omitzero" doc:"If it is left out, import that endpoint by itself, which succeeds or names the fault."`
}

// ImportSummary is the part of an ImportedEndpoint that a batch answers with. Whole endpoints, with every default,
// would take longer to write and read than to store.
type ImportSummary struct {
	Endpoint *EndpointSummary `json:"endpoint,omitzero" doc:"Left out if it has been deleted, and stays so."`
	ImportEffect
}

// EndpointSummary is the part of an Endpoint that says which events go where.
type EndpointSummary struct {
	URL        string         `json:"url" doc:"Where its webhooks go, with credentials masked."`
	Status     EndpointStatus `json:"status" enum:"active,paused,disabled" doc:"The endpoint's status."`
	EventTypes []string       `json:"event_types" doc:"The types that it takes. Empty for all."`
	Warnings   []Warning      `json:"warnings" doc:"Settings that were accepted but probably cannot work."`
}

// Summary returns that part.
func (e Endpoint) Summary() EndpointSummary {
	return EndpointSummary{e.URL, e.Status, e.EventTypes, e.Warnings}
}

// Overwrite names what an import may undo.
type Overwrite []string

// Covers reports whether the import may undo a change of a field, or a deletion.
func (o Overwrite) Covers(what string) bool {
	return slices.Contains(o, what) || slices.Contains(o, OverwriteAll)
}

// Validate refuses a misspelt name, which would overwrite nothing.
func (o Overwrite) Validate() error {
	return checkNames("overwrite", o, append(EndpointFields(), OverwriteDeleted, OverwriteAll))
}

// Validate checks the names of fields. Other settings than the URL are checked as they will be stored.
func (i EndpointImport) Validate() error {
	if i.URL == "" {
		return apperr.Invalid("url", "is required")
	}
	if err := cmp.Or(i.Overwrite.Validate(), ZeroIfNull(i.Carried).Validate()); err != nil {
		return err
	}
	return checkNames("cleared", i.Cleared, SettingNames(func(s Setting) bool { return s.Clearable }))
}

// Given names the fields for which the import has a value.
func (i EndpointImport) Given() ([]string, error) {
	given, err := ChangedFields(EndpointChange{}, i.EndpointChange)
	if i.Carried != nil { // An export is whole, so what it leaves out has been removed.
		given = append(given, SettingNames(func(s Setting) bool { return s.Resettable })...)
	}
	return append(given, i.Cleared...), err
}

// Over returns stored settings with some of their fields replaced, each as a whole, by the import's.
func (i EndpointImport) Over(stored EndpointChange, fields []string) (merged EndpointChange, err error) {
	members, err := membersOf(stored, i.EndpointChange)
	if err != nil {
		return merged, err
	}
	for _, field := range fields {
		members[0][field] = members[1][field]
	}
	text, err := json.Marshal(members[0])
	if err == nil {
		err = json.Unmarshal(text, &merged)
	}
	return merged, err
}
