package cli

import (
	"context"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type sourcesCommand struct {
	connectionFlags
	List   sourcesListCommand   `cmd:"" help:"List sources." example:"chasqui sources list"`
	Show   sourcesShowCommand   `cmd:"" help:"Show a source, what it has refused and why." example:"chasqui sources show stripe-acme"`
	Create sourcesCreateCommand `cmd:"" help:"Create a source, and print the URL to give to the provider." example:"chasqui sources create stripe --tenant acme --id stripe-acme --secret \"$SECRET\" --reconcile-token \"$TOKEN\""`
	Update sourcesUpdateCommand `cmd:"" help:"Change a source." example:"chasqui sources update stripe-acme --reconcile-every 1m"`
	Test   sourcesTestCommand   `cmd:"" help:"Have the server ask the provider once, and say what that shows of the token. It exits 0 only if that worked." example:"chasqui sources test stripe-acme --payment pi_3Nk1"`
	Rotate sourcesRotateCommand `cmd:"" help:"Set a source's new secret, and accept the old one for a while too." example:"chasqui sources rotate stripe-acme --secret \"$SECRET\""`
	Delete sourcesDeleteCommand `cmd:"" help:"Delete a source and its watches." example:"chasqui sources delete stripe-acme"`
}

type sourcesListCommand struct{ pagingFlags }

func (c *sourcesListCommand) Run(ctx context.Context, s *session) error {
	return showList(ctx, s, s.listPath("sources"), nil, c.pagingFlags, sourceTable)
}

type sourcesShowCommand struct{ sourceArgument }

func (c *sourcesShowCommand) Run(ctx context.Context, s *session) error {
	source, err := callAt[webhook.Source](ctx, s, http.MethodGet, c, "", nil)
	return s.showSource(source, err)
}

// sourceFlags are also the request's body, in which a flag that was not given is absent.
type sourceFlags struct {
	Secret          string         `json:"secret,omitzero" placeholder:"SECRET" help:"The provider's signing secret. Until it is set the source answers 503."`
	Description     *string        `json:"description,omitzero" placeholder:"TEXT" help:"A note for people."`
	TypeField       *string        `json:"type_field,omitzero" placeholder:"PATH" help:"For ${takes_type_field}: where the body has the event's type."`
	PaymentIDField  *fieldPaths    `json:"payment_id_field,omitzero" placeholder:"PATH,…" help:"For ${takes_payment_id_field}: where the body has the payment's id. The first path with a value counts."`
	UnsignedHints   *bool          `json:"unsigned_hints,omitzero" negatable:"" help:"For ${takes_unsigned_hints}: let their unsigned webhooks cause lookups."`
	Capture         *string        `json:"capture,omitzero" placeholder:"WHEN" help:"For ${takes_capture}: automatic or manual, as the account captures."`
	NotificationURL *string        `json:"notification_url,omitzero" placeholder:"URL" help:"For ${takes_notification_url}: the URL exactly as it is registered there."`
	CertificateURL  *string        `json:"certificate_url,omitzero" placeholder:"URL" help:"For ${takes_certificate_url} in tests: where certificates come from, in place of the provider's hosts."`
	KeepHeaders     []string       `json:"keep_headers,omitzero" placeholder:"NAME" help:"Further headers of the provider's to pass on with its events."`
	HMAC            hmacFlags      `json:"hmac,omitzero" embed:"" prefix:"hmac-" group:"hmac"`
	Token           tokenFlags     `json:"token,omitzero" embed:"" prefix:"token-" group:"token"`
	Reconcile       reconcileFlags `json:"reconcile,omitzero" embed:"" prefix:"reconcile-" group:"reconcile"`
}

type hmacFlags struct {
	Header          *string `json:"header,omitzero" placeholder:"NAME" help:"The header that holds the signature."`
	Prefix          *string `json:"prefix,omitzero" placeholder:"TEXT" help:"Text before the signature, such as sha256=."`
	Algorithm       *string `json:"algorithm,omitzero" placeholder:"NAME" help:"sha256 (the default), sha512 or sha1."`
	Encoding        *string `json:"encoding,omitzero" placeholder:"NAME" help:"hex (the default) or base64."`
	SignedText      *string `json:"signed_text,omitzero" placeholder:"TEXT" help:"What is signed, with {body}, {timestamp} and {header:Name}; {body} by default."`
	TimestampHeader *string `json:"timestamp_header,omitzero" placeholder:"NAME" help:"The header that holds {timestamp}."`
	IDField         *string `json:"id_field,omitzero" placeholder:"PATH" help:"Where the body has the event's id."`
	IDHeader        *string `json:"id_header,omitzero" placeholder:"NAME" help:"The header that holds the event's id."`
}

type tokenFlags struct {
	Header  *string `json:"header,omitzero" placeholder:"NAME" help:"The header whose whole value is the secret."`
	IDField *string `json:"id_field,omitzero" placeholder:"PATH" help:"Where the body has the event's id."`
}

type reconcileFlags struct {
	Token         string            `json:"token,omitzero" placeholder:"TOKEN" help:"A key that may read the provider's payments. It turns reconciliation on."`
	OAuth         oauthFlags        `json:"oauth,omitzero" embed:"" prefix:"oauth-"`
	BaseURL       *string           `json:"base_url,omitzero" placeholder:"URL" help:"The provider's API; known for the providers that have a name."`
	Every         *webhook.Duration `json:"every,omitzero" placeholder:"DURATION" help:"Between catch-up runs, and before an open payment's next lookup; 5m by default."`
	RateLimit     *float64          `json:"rate_limit,omitzero" placeholder:"N" help:"Requests a second; 20 by default."`
	LookupPath    *string           `json:"lookup_path,omitzero" placeholder:"PATH" help:"The lookup route, such as /v1/payments/{id}."`
	TokenHeader   *string           `json:"token_header,omitzero" placeholder:"NAME" help:"A header that takes the bare token, in place of Authorization."`
	StatusField   *string           `json:"status_field,omitzero" placeholder:"PATH" help:"Where a lookup's answer has the status."`
	FinalStatuses []string          `json:"final_statuses,omitzero" placeholder:"STATUS" help:"Statuses that end a watch."`
	ChangeFields  []string          `json:"change_fields,omitzero" placeholder:"PATH" help:"Values that make a change, beside the status."`

	Headers        headerLines   `json:"headers,omitzero" name:"header" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for each request, such as Stripe-Version. Repeat it for each: together they replace the earlier ones."`
	Recheck        *recheckAges  `json:"recheck,omitzero" placeholder:"AGES" help:"When to look at a final payment again, or never; 1h,1d,7d,30d by default where there is no catch-up."`
	AmountField    *string       `json:"amount_field,omitzero" placeholder:"PATH" help:"Where a lookup's answer has the amount."`
	RefundedField  *string       `json:"refunded_field,omitzero" placeholder:"PATH" help:"Where it has the refunded amount."`
	AmountUnits    *string       `json:"amount_units,omitzero" placeholder:"UNITS" help:"minor (1250) or major (12.50). Required with a token for ${needs_units}."`
	CurrencyField  *string       `json:"currency_field,omitzero" placeholder:"PATH" help:"Where it has the currency."`
	Currency       *string       `json:"currency,omitzero" placeholder:"CODE" help:"The currency of answers that name none, such as BRL."`
	ReferenceField *string       `json:"reference_field,omitzero" placeholder:"PATH" help:"Where it has the merchant's order."`
	States         stateStatuses `json:"states,omitzero" placeholder:"STATE=STATUS" help:"The provider's statuses for each state, as in paid=approved,accredited,failed=rejected. They replace the earlier ones."`
	Settle         *string       `json:"settle,omitzero" placeholder:"KIND" help:"For ${takes_reconcile_settle}: settle only orders, or only payments."`
}

type sourcesCreateCommand struct {
	Provider string `json:"provider" arg:"" help:"${providers}."`
	ID       string `json:"id,omitzero" placeholder:"ID" help:"Your own id for it, unique on the server; generated by default."`
	sourceFlags
}

func (c *sourcesCreateCommand) Run(ctx context.Context, s *session) error {
	path, err := s.shopPath(ctx, "sources")
	if err != nil {
		return err
	}
	source, err := call[webhook.Source](ctx, s, http.MethodPost, path, c)
	return s.showSource(source, err)
}

type sourcesUpdateCommand struct {
	sourceArgument `json:"-"`
	sourceFlags
	Reset []string `json:"-" placeholder:"SETTING" enum:"previous-secret, reconcile, description, type-field, payment-id-field, keep-headers, reconcile-headers, reconcile-oauth, reconcile-recheck, reconcile-states" help:"Remove: ${enum}."`
}

func (c *sourcesUpdateCommand) Run(ctx context.Context, s *session) error {
	patch, err := c.patch()
	if err != nil {
		return err
	}
	source, err := callAt[webhook.Source](ctx, s, http.MethodPatch, c, "", patch)
	return s.showSource(source, err)
}

type sourcesRotateCommand struct {
	sourceArgument
	Secret  string           `required:"" placeholder:"SECRET" help:"The provider's new signing secret."`
	Overlap webhook.Duration `default:"24h" help:"How long the old secret stays valid."`
}

func (c *sourcesRotateCommand) Run(ctx context.Context, s *session) error {
	source, err := callAt[webhook.Source](ctx, s, http.MethodPost, c, "/rotate-secret",
		webhook.SourceRotation{Secret: c.Secret, Overlap: &c.Overlap})
	if err != nil {
		return err
	}
	return s.say(source, "The source %s has its new secret.%s", source.ID,
		onlyIf(source.Rotating, " The old one stays valid for "+c.Overlap.String()+"."))
}

type sourcesDeleteCommand struct{ sourceArgument }

func (c *sourcesDeleteCommand) Run(ctx context.Context, s *session) error {
	if _, err := callAt[struct{}](ctx, s, http.MethodDelete, c, "", nil); err != nil {
		return err
	}
	return s.say(deletion{c.Source}, "Deleted the source %s.", c.Source)
}
