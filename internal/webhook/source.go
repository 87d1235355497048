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
	Prefix          string `json:"prefix,omitzero" doc:"Text before the signature in that header, such as sha256=."`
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

// Arrival is what a provider's webhook, or an entry of its event list, says about itself.
type Arrival struct {
	Key         string // for deduplication within the source; never empty
	EventID     string // the provider's, if it has one
	Type        string // the provider's, if it has one
	PaymentID   string // the payment that it names, if any
	ContentType string
	Body        []byte
}

// Finding is a provider's answer to a lookup.
type Finding struct {
	Status string
	Final  bool
	// Mark differs between two findings exactly when the payment changed in a way that counts.
	Mark string
	// Version is the provider's own version of the payment, or 0 if it has none.
	Version int64
	Body    []byte // JSON
}

// Sighting is a payment in a provider's list of recent changes.
type Sighting struct {
	PaymentID string
	Mark      string // as in Finding
}

// CatchUpPage is one step through a provider's list of events or changes.
type CatchUpPage struct {
	Arrivals  []Arrival
	Sightings []Sighting
	Position  string // where the next step begins
	Complete  bool   // the run has reached the present
	Gap       string // says what can no longer be read, if anything
}
