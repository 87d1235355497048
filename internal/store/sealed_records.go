package store

import (
	"encoding/json"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// These are the stored forms of endpoints and sources. Their JSON is a released format: add fields, and never rename
// one. Most convert to and from the API's types as a whole, so a new setting does not compile until it has its place
// here.

type endpointRecord struct {
	versioned
	endpointSettingsRecord
	Secret         string                 `json:"secret,omitzero"`
	TenantHeaders  []string               `json:"tenant_headers,omitzero"`
	ByTenant       bool                   `json:"by_tenant,omitzero"`
	DisabledReason webhook.DisabledReason `json:"disabled_reason,omitzero"`
	Retired        []retiredRecord        `json:"retired,omitzero"`
	Conditions     []conditionRecord      `json:"filter,omitzero"`
	TLS            *tlsRecord             `json:"tls,omitzero"`
	OAuth          *oauthRecord           `json:"oauth_client,omitzero"`
	TenantKey      bool                   `json:"tenant_key,omitzero"`
	TenantSecret   bool                   `json:"tenant_secret,omitzero"`
	TenantTokenURL bool                   `json:"tenant_token_url,omitzero"`
	AsImported     []string               `json:"as_imported,omitzero"`
}

type endpointSettingsRecord struct {
	URL         string                 `json:"url"`
	EventTypes  []string               `json:"event_types"`
	Filter      []webhook.Condition    `json:"-"` // endpointRecord has it in its stored form
	Format      string                 `json:"format,omitzero"`
	Status      webhook.EndpointStatus `json:"status,omitzero"`
	Schedule    webhook.Schedule       `json:"schedule,omitzero"`
	Timeout     *webhook.Duration      `json:"timeout,omitzero"`
	Body        webhook.BodyKind       `json:"body,omitzero"`
	MaxInFlight *int                   `json:"max_in_flight,omitzero"`
	RateLimit   *float64               `json:"rate_limit"`
	Ordered     bool                   `json:"ordered"`
	Headers     webhook.Headers        `json:"headers,omitzero"`
	TLS         *webhook.TLS           `json:"-"` // endpointRecord has these two too
	OAuth       *webhook.OAuth         `json:"-"`
	Description string                 `json:"description"`
	Locked      []string               `json:"locked,omitzero"`
}

type tlsRecord struct {
	CA          string `json:"ca,omitzero"`
	Certificate string `json:"certificate,omitzero"`
	Key         string `json:"key,omitzero"`
}

type oauthRecord struct {
	TokenURL     string `json:"token_url"`
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	Scope        string `json:"scope,omitzero"`
	Audience     string `json:"audience,omitzero"`
}

type conditionRecord struct {
	Field  string            `json:"field"`
	Eq     json.RawMessage   `json:"eq,omitzero"`
	Ne     json.RawMessage   `json:"ne,omitzero"`
	In     []json.RawMessage `json:"in,omitzero"`
	Gt     json.RawMessage   `json:"gt,omitzero"`
	Gte    json.RawMessage   `json:"gte,omitzero"`
	Lt     json.RawMessage   `json:"lt,omitzero"`
	Lte    json.RawMessage   `json:"lte,omitzero"`
	Exists *bool             `json:"exists,omitzero"`
}

type retiredRecord struct {
	Secret string `json:"secret"`
	Until  int64  `json:"until"`
}

func endpointRecordOf(c EndpointConfig) endpointRecord {
	r := endpointRecord{
		versioned: versioned{recordVersion}, endpointSettingsRecord: endpointSettingsRecord(c.EndpointSettings),
		Secret: c.Secret, TenantHeaders: c.TenantHeaders, ByTenant: c.ByTenant, DisabledReason: c.DisabledReason,
		TLS: (*tlsRecord)(c.TLS), OAuth: (*oauthRecord)(c.OAuth), TenantKey: c.TenantKey, TenantSecret: c.TenantSecret,
		TenantTokenURL: c.TenantTokenURL, AsImported: c.AsImported,
	}
	for _, retired := range c.Retired {
		r.Retired = append(r.Retired, retiredRecord{retired.Secret, micros.Of(retired.Until)})
	}
	for _, condition := range c.Filter {
		r.Conditions = append(r.Conditions, conditionRecord(condition))
	}
	return r
}

func (r endpointRecord) config() EndpointConfig {
	c := EndpointConfig{
		EndpointChange: webhook.EndpointChange{
			EndpointSettings: webhook.EndpointSettings(r.endpointSettingsRecord), Secret: r.Secret,
		},
		Credentials: webhook.Credentials{
			TenantHeaders: r.TenantHeaders, TenantKey: r.TenantKey, TenantSecret: r.TenantSecret,
			TenantTokenURL: r.TenantTokenURL,
		},
		ByTenant: r.ByTenant, DisabledReason: r.DisabledReason, AsImported: r.AsImported,
	}
	c.TLS, c.OAuth = (*webhook.TLS)(r.TLS), (*webhook.OAuth)(r.OAuth)
	for _, retired := range r.Retired {
		c.Retired = append(c.Retired, RetiredSecret{retired.Secret, micros.Time(retired.Until)})
	}
	for _, condition := range r.Conditions {
		c.Filter = append(c.Filter, webhook.Condition(condition))
	}
	return c
}

type sourceRecord struct {
	versioned
	sourceSettingsRecord
	HMAC           *hmacRecord       `json:"hmac,omitzero"`
	Token          *fixedTokenRecord `json:"token,omitzero"`
	Reconcile      *reconcileRecord  `json:"reconcile,omitzero"`
	Secret         string            `json:"secret,omitzero"`
	PreviousSecret string            `json:"previous_secret,omitzero"`
	PreviousUntil  time.Time         `json:"previous_until,omitzero"`
}

type sourceSettingsRecord struct {
	Provider        string              `json:"provider"`
	Description     string              `json:"description,omitzero"`
	TypeField       string              `json:"type_field,omitzero"`
	PaymentIDField  webhook.FieldPaths  `json:"payment_id_field,omitzero"`
	KeepHeaders     []string            `json:"keep_headers,omitzero"`
	UnsignedHints   bool                `json:"unsigned_hints,omitzero"`
	Capture         webhook.Capture     `json:"capture,omitzero"`
	NotificationURL string              `json:"notification_url,omitzero"`
	CertificateURL  string              `json:"certificate_url,omitzero"`
	HMAC            *webhook.HMAC       `json:"-"` // sourceRecord has these three in their stored forms
	Token           *webhook.FixedToken `json:"-"`
	Reconcile       *webhook.Reconcile  `json:"-"`
}

type hmacRecord struct {
	Header          string `json:"header"`
	Prefix          string `json:"prefix,omitzero"`
	Algorithm       string `json:"algorithm,omitzero"`
	Encoding        string `json:"encoding,omitzero"`
	SignedText      string `json:"signed_text,omitzero"`
	TimestampHeader string `json:"timestamp_header,omitzero"`
	IDField         string `json:"id_field,omitzero"`
	IDHeader        string `json:"id_header,omitzero"`
}

type fixedTokenRecord struct {
	Header  string `json:"header"`
	IDField string `json:"id_field,omitzero"`
}

type reconcileRecord struct {
	reconcileSettingsRecord
	States *stateMapRecord     `json:"states,omitzero"`
	Settle webhook.SettleUnder `json:"settle,omitzero"`
	OAuth  *oauthRecord        `json:"oauth_client,omitzero"`
}

type reconcileSettingsRecord struct {
	BaseURL        string              `json:"base_url,omitzero"`
	Token          string              `json:"token,omitzero"`
	OAuth          *webhook.OAuth      `json:"-"` // reconcileRecord has it in its stored form
	Every          webhook.Duration    `json:"every,omitzero"`
	RateLimit      float64             `json:"rate_limit,omitzero"`
	LookupPath     string              `json:"lookup_path,omitzero"`
	TokenHeader    string              `json:"token_header,omitzero"`
	StatusField    string              `json:"status_field,omitzero"`
	FinalStatuses  []string            `json:"final_statuses,omitzero"`
	ChangeFields   []string            `json:"change_fields,omitzero"`
	Headers        webhook.Headers     `json:"headers,omitzero"`
	Recheck        []webhook.Duration  `json:"recheck,omitzero"`
	AmountField    string              `json:"amount_field,omitzero"`
	RefundedField  string              `json:"refunded_field,omitzero"`
	AmountUnits    webhook.AmountUnits `json:"amount_units,omitzero"`
	CurrencyField  string              `json:"currency_field,omitzero"`
	Currency       string              `json:"currency,omitzero"`
	ReferenceField string              `json:"reference_field,omitzero"`
	States         *webhook.StateMap   `json:"-"` // reconcileRecord has these two
	Settle         webhook.SettleUnder `json:"-"`
}

type stateMapRecord struct {
	Pending     []string `json:"pending,omitzero"`
	Authorized  []string `json:"authorized,omitzero"`
	Paid        []string `json:"paid,omitzero"`
	Disputed    []string `json:"disputed,omitzero"`
	Refunded    []string `json:"refunded,omitzero"`
	ChargedBack []string `json:"charged_back,omitzero"`
	Failed      []string `json:"failed,omitzero"`
	Cancelled   []string `json:"cancelled,omitzero"`
	Expired     []string `json:"expired,omitzero"`
}

func reconcileRecordOf(r *webhook.Reconcile) *reconcileRecord {
	if r == nil {
		return nil
	}
	return &reconcileRecord{reconcileSettingsRecord(*r), (*stateMapRecord)(r.States), r.Settle, (*oauthRecord)(r.OAuth)}
}

func (r *reconcileRecord) settings() *webhook.Reconcile {
	if r == nil {
		return nil
	}
	settings := webhook.Reconcile(r.reconcileSettingsRecord)
	settings.States, settings.Settle, settings.OAuth =
		(*webhook.StateMap)(r.States), r.Settle, (*webhook.OAuth)(r.OAuth)
	return &settings
}

func sourceRecordOf(c SourceConfig) sourceRecord {
	return sourceRecord{
		versioned: versioned{recordVersion}, sourceSettingsRecord: sourceSettingsRecord(c.SourceSettings),
		HMAC: (*hmacRecord)(c.HMAC), Token: (*fixedTokenRecord)(c.Token), Reconcile: reconcileRecordOf(c.Reconcile),
		Secret: c.Secret, PreviousSecret: c.PreviousSecret, PreviousUntil: c.PreviousUntil,
	}
}

func (r sourceRecord) config() SourceConfig {
	settings := webhook.SourceSettings(r.sourceSettingsRecord)
	settings.HMAC, settings.Reconcile = (*webhook.HMAC)(r.HMAC), r.Reconcile.settings()
	settings.Token = (*webhook.FixedToken)(r.Token)
	return SourceConfig{
		SourceChange: webhook.SourceChange{
			SourceSettings: settings, Secret: r.Secret, PreviousSecret: r.PreviousSecret,
		},
		PreviousUntil: r.PreviousUntil,
	}
}
