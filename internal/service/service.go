// Package service holds the operations that the API and the console share. Each one checks the
// caller's permission first and validates its input, so that no front can forget either.
package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/chasqui-hooks/chasqui/internal/alert"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/tracing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Service turns keys and sessions into callers.
type Service struct {
	store      *store.Store
	node       *node.Node
	prober     tracing.Prober
	tracer     *tracing.Tracer
	policy     outbound.AddressPolicy
	quota      *quota
	publicURL  string
	chat       *alert.Chat
	publishers sync.Map // from a token's hash to its Caller
	// pastFirstSteps has the environments whose first steps are known not to be shown.
	pastFirstSteps sync.Map
}

// New returns the service of a node.
func New(s *store.Store, deliverer *node.Node, prober node.Prober, policy outbound.AddressPolicy) *Service {
	return &Service{store: s, node: deliverer, prober: tracing.Prober{Prober: prober}, policy: policy}
}

// Trace gives spans to publishes and probes. It comes before the first request.
func (s *Service) Trace(tracer *tracing.Tracer) { s.tracer, s.prober.Tracer = tracer, tracer }

// SetPublicURL names the origin at which providers reach the server, if that is known. It comes before the first
// request.
func (s *Service) SetPublicURL(origin string) { s.publicURL = strings.TrimSuffix(origin, "/") }

// Caller is the holder of a key. Its methods take the id of the tenant that they act on.
type Caller struct {
	Key      webhook.Key
	repeat   store.Repeat
	provided store.Precondition
	service  *Service
	store    *store.Store
}

// Once returns a caller whose write is remembered under an Idempotency-Key. If the same request comes again under that
// key, it gets the first answer and changes nothing.
func (c Caller) Once(key, request string) Caller {
	c.repeat = store.Repeat{Key: key, Request: request}
	return c
}

// Provided returns a caller whose change is made only if a check passes in the same transaction.
func (c Caller) Provided(check store.Precondition) Caller {
	c.provided = check
	return c
}

// caller returns the holder of a key, and counts the request against its tenant's rate limit.
func (s *Service) caller(key webhook.Key, err error) (Caller, error) {
	if err != nil {
		return Caller{}, err
	}
	c := Caller{Key: key, service: s, store: s.store}
	if err := s.quota.spend(c); err != nil {
		return Caller{}, err
	}
	return c, nil
}

// Authenticate returns the caller that a key's token stands for.
func (s *Service) Authenticate(ctx context.Context, token string) (Caller, error) {
	return s.caller(s.store.Authenticate(ctx, token))
}

// Publish accepts the entries that read returns, all or none.
//
// It takes the token itself, to spare each event a query: the key comes from a cache, and the
// commit that stores the events checks that it has neither been revoked nor expired.
func (s *Service) Publish(
	ctx context.Context, token, tenant string, read func(fair.Owner) ([]webhook.Entry, error),
) ([]webhook.Receipt, error) {
	hash := sha256.Sum256([]byte(token))
	known, cached := s.publishers.Load(hash)
	if !cached {
		caller, err := s.Authenticate(ctx, token)
		if err != nil {
			return nil, err
		}
		known, _ = s.publishers.LoadOrStore(hash, caller)
	}
	receipts, err := known.(Caller).publish(ctx, tenant, read)
	if err != nil && cached && apperr.CodeOf(err) != apperr.CodeUnavailable {
		if _, unknown := s.Authenticate(ctx, token); apperr.CodeOf(unknown) == apperr.CodeUnauthorized {
			s.publishers.Delete(hash)
			return nil, unknown
		}
	}
	return receipts, err
}

func (c Caller) publish(
	ctx context.Context, tenant string, read func(fair.Owner) ([]webhook.Entry, error),
) (receipts []webhook.Receipt, err error) {
	name, err := c.permit(Publish, tenant)
	if err != nil {
		return nil, err
	}
	intake := c.service.tracer.Publish(ctx, name)
	defer func() { intake.End(receipts, err) }()
	entries, err := read(c.Owner(tenant))
	if err == nil {
		err = c.service.CheckEntries(name.Env, entries)
	}
	if err != nil {
		return nil, err
	}
	intake.Mark(entries)
	return c.service.node.Submit(ctx, &store.Submission{Tenant: name, KeyID: c.Key.ID, Entries: entries})
}

// CheckEntries refuses an event's own URL that the address guard would not call. It comes from a merchant, whoever
// publishes it.
func (s *Service) CheckEntries(env webhook.Environment, entries []webhook.Entry) error {
	for i := range entries {
		to := webhook.ZeroIfNull(entries[i].To)
		if to.URL == "" {
			continue
		}
		address, err := webhook.ParseURL("to.url", to.URL)
		if err == nil {
			err = s.policy.Check("to.url", outbound.Target{URL: address, Env: env, ByTenant: true})
		}
		if err != nil && len(entries) > 1 {
			err = apperr.Within(fmt.Sprintf("events[%d]", i), err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
