package webhook

import "encoding/json"

// Limits of an endpoint's filter.
const (
	MaxConditions = 10
	MaxChoices    = 100
	MaxOperand    = 256 // bytes of a number, or of a string without its escapes
	MaxFieldDepth = 8
)

// Condition is something that a field of an event's data must meet. All the tests that it gives must hold.
type Condition struct {
	Field  string            `json:"field" doc:"A path within data, such as payer.country or items.0.sku."`
	Eq     json.RawMessage   `json:"eq,omitzero" doc:"The field has this value. Numbers compare exactly, and never equal a string."`
	Ne     json.RawMessage   `json:"ne,omitzero" doc:"The field has another value, or is missing."`
	In     []json.RawMessage `json:"in,omitzero" doc:"The field has one of these values."`
	Gt     json.RawMessage   `json:"gt,omitzero" doc:"The field is a number above this one."`
	Gte    json.RawMessage   `json:"gte,omitzero" doc:"The field is this number or one above it."`
	Lt     json.RawMessage   `json:"lt,omitzero" doc:"The field is a number below this one."`
	Lte    json.RawMessage   `json:"lte,omitzero" doc:"The field is this number or one below it."`
	Exists *bool             `json:"exists,omitzero" doc:"Whether the data has the field, even as null."`
}
