// Package provider knows how each provider signs its webhooks and answers questions about its payments.
// It keeps no state and never retries: storage, leases and rate limits are its callers' job.
package provider

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// kind is what Chasqui knows about one provider.
type kind struct {
	name string
	// newReader prepares the reading of webhooks. There is at least one secret.
	newReader func(s webhook.SourceSettings, secrets []string) (reader, error)
	// fieldsAreSettings is set where type_field and payment_id_field apply.
	fieldsAreSettings bool
	// headerPrefixes begin the names of the provider's own headers, which are passed on to the application.
	headerPrefixes []string
	// reconcile holds the defaults of the provider's lookup.
	reconcile webhook.Reconcile
	// versionField is the path of a payment's version in a lookup's answer.
	versionField string
	catchUp      catchUp
}

// reader verifies a webhook and then says what it is about. Receive fills in what it leaves empty.
type reader func(r Request, now time.Time) (webhook.Arrival, error)

var kinds = []*kind{&chasqui, &standard, &stripe, &mercadoPago, &gitHub, &shopify, &customHMAC}

func kindOf(name string) (*kind, error) {
	var names []string
	for _, k := range kinds {
		if k.name == name {
			return k, nil
		}
		names = append(names, k.name)
	}
	return nil, webhook.Invalid("provider", "must be one of %s", strings.Join(names, ", "))
}

// Provider is one source's provider. It is immutable and safe for concurrent use.
type Provider struct {
	kind     *kind
	read     reader // nil without a secret
	api      *api   // nil without reconcile
	settings webhook.SourceSettings
}

// New returns the provider for settings that Validate has accepted.
// A webhook may be signed with any of the secrets; empty ones are left out.
func New(s webhook.SourceSettings, secrets ...string) (*Provider, error) {
	k, err := kindOf(s.Provider)
	if err != nil {
		return nil, err
	}
	s = WithDefaults(s)
	p := &Provider{kind: k, settings: s}
	if s.Reconcile != nil {
		p.api = &api{*s.Reconcile}
	}
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" })
	if len(secrets) > 0 {
		if p.read, err = k.newReader(s, secrets); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Request is a webhook as it came in.
type Request struct {
	Header http.Header
	Query  url.Values
	Body   []byte
	Live   bool // the source is in the environment live
}

// Refusal says why a webhook was not accepted. Its message holds no text from the request.
type Refusal struct {
	Cause   webhook.RefusalCause
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Receive verifies a webhook and says what it is about. Its only error is a *Refusal,
// and a correctly signed request gets none, whatever it holds.
func (p *Provider) Receive(r Request, now time.Time) (webhook.Arrival, error) {
	if p.read == nil {
		return webhook.Arrival{}, &Refusal{webhook.RefusedNoSecret, "the source has no secret yet: set it to the provider's signing secret"}
	}
	arrival, err := p.read(r, now)
	if errors.Is(err, errWrongSecret) {
		err = p.findAlteration(r, now)
	}
	if err != nil {
		return webhook.Arrival{}, err
	}
	arrival.Headers = p.keptHeaders(r.Header)
	return withBody(arrival, r.Header.Get("Content-Type"), r.Body), nil
}

// findAlteration explains a signature that does not match by what happened to the request on its way.
// It blames the secret only if it finds nothing.
func (p *Provider) findAlteration(r Request, now time.Time) error {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return &Refusal{webhook.RefusedAltered, "the signature does not match, and the body has a Content-Encoding: it must arrive as the bytes that were signed"}
	}
	if len(r.Body) == 0 {
		return &Refusal{webhook.RefusedAltered, "the signature does not match, and the body is empty: check that no proxy or redirect drops it"}
	}
	if trimmed := bytes.TrimSpace(r.Body); len(trimmed) < len(r.Body) {
		r.Body = trimmed
		if _, err := p.read(r, now); !errors.Is(err, errWrongSecret) {
			return &Refusal{webhook.RefusedAltered, "the secret is right, but white space was added around the body after it was signed"}
		}
	}
	return errWrongSecret
}

// withBody completes an arrival, from a webhook and from a list alike.
func withBody(a webhook.Arrival, contentType string, body []byte) webhook.Arrival {
	a.ContentType, a.Body = contentType, body
	if a.Key == "" {
		a.Key = eventKey(a.EventID, body)
	}
	return a
}

// eventKey labels its two cases, so that no id can pose as the hash of a body.
func eventKey(eventID string, body []byte) string {
	if eventID != "" {
		return "id:" + eventID
	}
	sum := sha256.Sum256(body)
	return "body:" + string(sum[:])
}
