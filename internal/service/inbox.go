package service

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/tracing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Inbox receives for all sources.
type Inbox struct {
	Store *store.Store
	Node  *node.Node
	// Client is for a provider that must fetch something, such as a key, to verify a webhook.
	Client    func(webhook.Environment) provider.Doer
	Now       func() time.Time
	OnRefusal func(webhook.Environment, webhook.RefusalCause)
	Tracer    *tracing.Tracer

	// A cached source is never trusted with the last word: the commit checks it before a webhook
	// is accepted, and it is read again before one is refused.
	sources sync.Map // from an id to its *verifier
	loading singleflight.Group
}

// InboxRequest is a webhook whose body has not been read yet.
type InboxRequest struct {
	SourceID string
	Header   http.Header
	Query    url.Values
	ReadBody func() ([]byte, error)
}

// InboxReply is what a webhook that has been taken is answered with: its Text or, without one, its Receipt.
type InboxReply struct {
	Receipt webhook.Receipt
	Text    string
}

// verifier is a source with its provider.
type verifier struct {
	*store.Source
	provider *catalog.Adapter
	secrets  int
}

// Receive returns once the webhook is on disk, or says why it was refused.
func (in *Inbox) Receive(ctx context.Context, r InboxRequest) (InboxReply, error) {
	v, err := in.cached(ctx, r.SourceID)
	if err != nil {
		return InboxReply{}, err
	}
	body, err := r.ReadBody()
	if apperr.CodeOf(err) == apperr.CodeTooLarge {
		in.count(v, &provider.Refusal{Cause: webhook.RefusedTooLarge, Message: err.Error()}, in.looksSigned(ctx, v, r))
	}
	if err != nil {
		return InboxReply{}, err
	}

	for {
		answer, err := in.accept(ctx, v, provider.Request{Header: r.Header, Query: r.Query, Body: body})
		refusal, refused := errors.AsType[*provider.Refusal](err)
		if !refused && !errors.Is(err, store.ErrStaleSource) {
			return answer, err
		}
		fresh, err := in.load(ctx, r.SourceID)
		if err != nil {
			return InboxReply{}, err
		}
		if refused && fresh.SameRevision(v.Source) {
			in.count(v, refusal, refusal.Cause.IsOfSignedRequest())
			return InboxReply{}, answerTo(refusal)
		}
		v = fresh
	}
}

// Probe answers a provider that checks a source's URL before it sends to it.
func (in *Inbox) Probe(ctx context.Context, sourceID string) error {
	_, err := in.load(ctx, sourceID)
	return err
}

// accept stores all the events of a webhook in one commit, and answers with the first one's receipt.
func (in *Inbox) accept(ctx context.Context, v *verifier, r provider.Request) (InboxReply, error) {
	r.Now, r.Live, r.Client = in.Now(), v.Tenant.Env == webhook.Live, in.Client(v.Tenant.Env)
	if paymentID, isUnsigned := v.provider.UnsignedHint(r); isUnsigned { // It is no event, so it has no receipt.
		var err error
		if webhook.CheckPaymentID("", paymentID) == nil {
			err = in.Store.HintUnsigned(ctx, v.Source, paymentID)
		}
		return InboxReply{Text: "ok"}, err
	}
	arrivals, err := v.provider.Receive(ctx, r)
	if err != nil {
		return InboxReply{}, err
	}
	submission := &store.Submission{Tenant: v.Tenant, Source: v.Source}
	for _, arrival := range arrivals {
		submission.Entries = append(submission.Entries, arrival.Entry(v.ID, v.Config.Provider))
	}
	intake := in.Tracer.Receive(v.Tenant, v.ID, submission.Entries)
	receipts, err := in.Node.Submit(ctx, submission)
	if !errors.Is(err, store.ErrStaleSource) { // then the webhook is verified again, and has a new span
		intake.End(receipts, err)
	}
	if err != nil {
		return InboxReply{}, err
	}
	in.Store.CountAccepted(v.Source, in.Now())
	return InboxReply{receipts[0], v.provider.Acknowledgement()}, nil
}

// looksSigned reports whether a request whose body cannot be read has the headers with which the provider signs.
func (in *Inbox) looksSigned(ctx context.Context, v *verifier, r InboxRequest) bool {
	_, err := v.provider.Receive(ctx,
		provider.Request{Header: r.Header, Query: r.Query, Now: in.Now(), Client: in.Client(v.Tenant.Env)})
	refusal, refused := errors.AsType[*provider.Refusal](err)
	return !refused || refusal.Cause.IsOfSignedRequest()
}

// count notes a refusal. Anyone can send an unsigned request, so only a signed one can become a problem.
func (in *Inbox) count(v *verifier, refusal *provider.Refusal, isSigned bool) {
	if isSigned {
		in.Store.CountSignedRefusal(v.Source, refusal.Cause, refusal.Message, in.Now())
	}
	in.Store.CountRefusal(v.Source, refusal.Cause, refusal.Message, in.Now())
	in.OnRefusal(v.Tenant.Env, refusal.Cause)
}

func answerTo(refusal *provider.Refusal) error {
	code := apperr.CodeUnauthorized
	if refusal.Cause == webhook.RefusedNoSecret {
		code = apperr.CodeUnavailable
	}
	return &apperr.Error{Code: code, Message: refusal.Message}
}

func (in *Inbox) cached(ctx context.Context, id string) (*verifier, error) {
	if known, ok := in.sources.Load(id); ok {
		if v := known.(*verifier); v.secrets == len(v.Config.Secrets(in.Now())) {
			return v, nil
		}
	}
	return in.load(ctx, id)
}

// load reads a source once for all who ask at the same time, as in a flood of unsigned requests.
func (in *Inbox) load(ctx context.Context, id string) (*verifier, error) {
	loaded, err, _ := in.loading.Do(id, func() (any, error) {
		source, err := in.Store.FindSource(context.WithoutCancel(ctx), id)
		if err != nil {
			in.sources.Delete(id)
			return nil, err
		}
		secrets := source.Config.Secrets(in.Now())
		v := &verifier{Source: source, secrets: len(secrets)}
		if v.provider, err = catalog.New(source.Config.SourceSettings, secrets...); err == nil {
			in.sources.Store(id, v)
		}
		return v, err
	})
	if err != nil {
		return nil, err
	}
	return loaded.(*verifier), nil
}
