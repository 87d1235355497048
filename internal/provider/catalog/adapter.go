package catalog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Adapter is how Chasqui deals with one source's provider: the provider's code under that source's settings and
// secrets, with the checks that are the same for all providers. It is immutable and safe for concurrent use.
type Adapter struct {
	provider provider.Provider
	kind     provider.Kind
	settings webhook.SourceSettings
	secrets  []string
}

// New returns the provider for settings that Validate has accepted.
// A webhook may be signed with any of the secrets; empty ones are left out.
func New(s webhook.SourceSettings, secrets ...string) (*Adapter, error) {
	k, err := knownKind(s.Provider)
	if err != nil {
		return nil, err
	}
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" })
	p := &Adapter{kind: k, settings: WithDefaults(s), secrets: secrets}
	if p.provider, err = k.New(p.settings, secrets); err != nil {
		return nil, err
	}
	return p, nil
}

// Receive verifies a webhook and returns its events, of which there is at least one. Its error is a
// *provider.Refusal, which no correctly signed request gets, or says that a key could not be fetched.
func (p *Adapter) Receive(ctx context.Context, r provider.Request) ([]webhook.Arrival, error) {
	if len(p.secrets) == 0 {
		return nil, provider.Refuse(webhook.RefusedNoSecret,
			"the source has no secret yet; set it, and the provider's retry is accepted")
	}
	arrivals, err := p.provider.Verify(ctx, r)
	if errors.Is(err, provider.ErrWrongSecret) && !p.kind.SendsSecret {
		err = cmp.Or(p.findAlteration(ctx, r), err)
	}
	if err != nil {
		return nil, err
	}
	if len(arrivals) == 0 { // what was signed is kept, even if the provider finds no event in it
		arrivals = []webhook.Arrival{{}}
	}
	headers := p.keptHeaders(r.Header)
	for i, arrival := range arrivals {
		arrival.Headers = headers
		arrivals[i] = provider.Complete(arrival, r.Header.Get("Content-Type"), r.Body)
	}
	return arrivals, nil
}

// findAlteration explains a signature that does not match by what happened to the request on its way.
// It returns nil if it finds nothing.
func (p *Adapter) findAlteration(ctx context.Context, r provider.Request) error {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return provider.Refuse(webhook.RefusedAltered,
			"the signature does not match, and the body has a Content-Encoding: it must arrive as the bytes that were signed")
	}
	if len(r.Body) == 0 {
		return provider.Refuse(webhook.RefusedAltered,
			"the signature does not match, and the body is empty: check that no proxy or redirect drops it")
	}
	if trimmed := bytes.TrimSpace(r.Body); len(trimmed) < len(r.Body) {
		r.Body = trimmed
		if _, err := p.provider.Verify(ctx, r); !errors.Is(err, provider.ErrWrongSecret) {
			return provider.Refuse(webhook.RefusedAltered,
				"the secret is right, but white space was added around the body after it was signed")
		}
	}
	return nil
}

// Lookup asks the provider for one payment, or makes a search. An error is the client's own or a *provider.Failure.
func (p *Adapter) Lookup(ctx context.Context, client provider.Doer, query payment.Query) (payment.Finding, error) {
	if p.settings.Reconcile == nil {
		return payment.Finding{}, &provider.Failure{Message: "the source has no reconcile settings"}
	}
	if searcher, searches := p.provider.(provider.Searcher); searches && query.Search != nil {
		matches, err := searcher.Search(ctx, client, *query.Search)
		return payment.Finding{Matches: matches}, err
	}
	return p.provider.Lookup(ctx, client, query)
}

// Read returns what the body of an earlier lookup says by itself.
func (p *Adapter) Read(body []byte) payment.Finding { return p.provider.Read(body) }

// CatchUp reads one page of the provider's list, as provider.Lister describes.
func (p *Adapter) CatchUp(
	ctx context.Context, client provider.Doer, from provider.Listing,
) (payment.CatchUpPage, error) {
	lister, lists := p.provider.(provider.Lister)
	if !lists || p.settings.Reconcile == nil {
		return payment.CatchUpPage{}, &provider.Failure{Message: "the source has no list to catch up with"}
	}
	return lister.CatchUp(ctx, client, from)
}

// UnsignedHint reports whether a request is one that the source takes without a signature, and returns the id to look
// up, if any.
func (p *Adapter) UnsignedHint(r provider.Request) (paymentID string, isUnsigned bool) {
	if hinter, ok := p.provider.(provider.Hinter); ok && p.settings.UnsignedHints {
		return hinter.UnsignedHint(r)
	}
	return "", false
}

// HintOf returns the lookup that a stored webhook asks for under the source's present settings, or the zero Hint.
func (p *Adapter) HintOf(event webhook.Envelope) webhook.Hint {
	body, _ := event.Payload()
	arrival := webhook.Arrival{
		Key: event.ID, PaymentID: cmp.Or(provider.FirstAt(body, p.settings.PaymentIDField...), event.PaymentID()),
	}
	if rereader, ok := p.provider.(provider.Rereader); ok {
		arrival.Hint = rereader.HintIn(body)
	}
	if p.kind.Takes(provider.Account) { // The envelope keeps the account even after the body has been erased.
		arrival.Hint.Account = webhook.ZeroIfNull(event.Source).Account
	}
	return provider.Complete(arrival, "", body).UsableHint()
}

// Acknowledgement returns the text with which the provider wants its webhooks answered, or "" if any will do.
func (p *Adapter) Acknowledgement() string {
	if particular, ok := p.provider.(interface{ Acknowledgement() string }); ok {
		return particular.Acknowledgement()
	}
	return ""
}

// FolderOf returns nil unless the source's payments are folded from its webhooks.
func FolderOf(s webhook.SourceSettings) provider.Folder {
	p, err := New(s)
	if err != nil {
		return nil
	}
	folder, _ := p.provider.(provider.Folder)
	return folder
}
