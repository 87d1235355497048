package service

import (
	"net/url"

	"github.com/chasqui-hooks/chasqui/internal/guard"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// viewEndpoint fits an endpoint to the caller. Every endpoint in an answer passes through it.
func (c Caller) viewEndpoint(e webhook.Endpoint, err error) (webhook.Endpoint, error) {
	if err != nil {
		return webhook.Endpoint{}, err
	}
	if address, err := url.Parse(e.URL); err == nil {
		target := guard.Target{URL: address, Env: c.Key.Environment, ByTenant: e.URLByTenant}
		for _, warning := range c.service.policy.Warnings("url", target) {
			e.Warnings = append(e.Warnings, c.reword(warning))
		}
	}
	if !c.Has(Manage) {
		e.URL = webhook.MaskURL(e.URL)
	}
	if !c.Has(ReadPayloads) {
		e.Filter = maskOperands(e.Filter)
	}
	e.Health.LastFailure = c.rewordFailure(e.Health.LastFailure)
	return e, nil
}

// viewSource adds the address guard's doubts to a source's warnings.
func (c Caller) viewSource(s webhook.Source, err error) (webhook.Source, error) {
	if address, parseErr := url.Parse(webhook.ZeroIfNull(s.Reconcile).BaseURL); s.Reconcile != nil && parseErr == nil {
		s.Warnings = append(s.Warnings, c.service.policy.Warnings("reconcile.base_url", guard.Target{URL: address, Env: c.Key.Environment})...)
	}
	return s, err
}

func (c Caller) viewWatch(w webhook.Watch, err error) (webhook.Watch, error) {
	w.LastError = c.rewordFailure(w.LastError)
	return w, err
}

// viewEach fits each item of a list to the caller.
func viewEach[T any](items []T, view func(T, error) (T, error)) {
	for i, item := range items {
		items[i], _ = view(item, nil)
	}
}

// reword leaves the server's flags out of the address guard's words, unless the caller is an operator.
func (c Caller) reword(text string) string {
	if c.Key.IsOperator() {
		return text
	}
	return guard.ForTenant(text)
}

func (c Caller) rewordFailure(failure *string) *string {
	if failure == nil {
		return nil
	}
	return new(c.reword(*failure))
}
