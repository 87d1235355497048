package webhook

import "time"

// Limits and defaults of reconciliation.
const (
	DefaultEvery      = Duration(5 * time.Minute)
	MinEvery          = Duration(100 * time.Millisecond)
	DefaultLookupRate = 20
)

// SourceSettings say how a provider's webhooks are read and its payments looked up.
type SourceSettings struct {
	Provider       string     `json:"provider" enum:"chasqui,standard,stripe,mercadopago,github,shopify,hmac"`
	Description    string     `json:"description,omitzero"`
	TypeField      string     `json:"type_field,omitzero" doc:"For standard and hmac: the path of the event's type in the body."`
	PaymentIDField string     `json:"payment_id_field,omitzero" doc:"For standard and hmac: the path of the payment's id in the body."`
	HMAC           *HMAC      `json:"hmac,omitzero"`
	Reconcile      *Reconcile `json:"reconcile,omitzero"`
}

// HMAC describes the HMAC-SHA256 signature of a provider that Chasqui does not know by name.
type HMAC struct {
	Header          string `json:"header" doc:"The header that holds the signature."`
	Prefix          string `json:"prefix,omitzero" doc:"Text before the signature in that header, such as sha256=; it can hold {timestamp}."`
	Encoding        string `json:"encoding,omitzero" enum:"hex,base64" doc:"Of the signature; hex by default."`
	SignedText      string `json:"signed_text,omitzero" doc:"What is signed, with {body}, {timestamp} and {header:Name}; {body} by default."`
	TimestampHeader string `json:"timestamp_header,omitzero" doc:"The header that holds {timestamp}."`
	IDField         string `json:"id_field,omitzero" doc:"The path of the event's id in the body."`
	IDHeader        string `json:"id_header,omitzero" doc:"The header that holds the event's id."`
}

// Reconcile says how to ask a provider for the real state of its payments.
type Reconcile struct {
	BaseURL       string   `json:"base_url,omitzero"`
	Token         string   `json:"token,omitzero" doc:"Never shown."`
	Every         Duration `json:"every,omitzero" doc:"Between catch-up runs, and before an open payment's next lookup; 5m by default."`
	RateLimit     float64  `json:"rate_limit,omitzero" doc:"Requests a second over all nodes; 20 by default."`
	LookupPath    string   `json:"lookup_path,omitzero" doc:"The lookup route under base_url, with {id} as one path segment."`
	TokenHeader   string   `json:"token_header,omitzero" doc:"A header that takes the bare token, in place of Authorization: Bearer."`
	StatusField   string   `json:"status_field,omitzero" doc:"The path of the status in the lookup's answer."`
	FinalStatuses []string `json:"final_statuses,omitzero"`
	ChangeFields  []string `json:"change_fields,omitzero" doc:"Paths whose values, beside the status, make a change."`
}

// RefusalCause says why the inbox turned a request away.
type RefusalCause string

// The causes of refusals.
const (
	RefusedUnsigned  RefusalCause = "unsigned"
	RefusedSignature RefusalCause = "wrong_secret"
	RefusedClock     RefusalCause = "clock"
	RefusedTooLarge  RefusalCause = "too_large"
	RefusedNoSecret  RefusalCause = "no_secret"
)

// Refusal counts the requests that a source turned away for one cause.
type Refusal struct {
	Cause  RefusalCause `json:"cause" enum:"unsigned,wrong_secret,clock,too_large,no_secret"`
	Count  int64        `json:"count"`
	LastAt Time         `json:"last_at"`
	Detail string       `json:"detail" doc:"What was wrong with the last one."`
}

// SourceChange is all that a caller can set on a source.
type SourceChange struct {
	SourceSettings
	Secret         string `json:"secret,omitzero" doc:"Never shown. Until it is set the source answers 503."`
	PreviousSecret string `json:"previous_secret,omitzero" doc:"Also accepted, until it is set to null. Never shown."`
}

// NewSource is the request to create a source.
type NewSource struct {
	ID string `json:"id,omitzero" doc:"Unique on the server; src_… by default."`
	SourceChange
}

// SourceRotation replaces a source's secret.
type SourceRotation struct {
	Secret  string    `json:"secret"`
	Overlap *Duration `json:"overlap,omitzero" doc:"How long the old secret stays valid; 24h by default."`
}

// Source is a source as callers see it.
type Source struct {
	ID     string `json:"id"`
	Tenant string `json:"tenant"`
	Path   string `json:"path" doc:"Where the provider posts."`
	SourceSettings
	HasSecret      bool            `json:"has_secret"`
	Rotating       bool            `json:"rotating" doc:"A previous secret is still accepted."`
	Refusals       []Refusal       `json:"refusals"`
	Reconciliation *Reconciliation `json:"reconciliation,omitzero"`
	CreatedAt      Time            `json:"created_at"`
}
