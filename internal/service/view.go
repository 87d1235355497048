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
	e.Health.LastFailure = c.rewordFailure(e.Health.LastFailure)
	return e, nil
}

func (c Caller) viewEndpoints(endpoints []webhook.Endpoint) {
	for i, e := range endpoints {
		endpoints[i], _ = c.viewEndpoint(e, nil)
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
