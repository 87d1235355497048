package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Right is what an operation asks of a key.
type Right int

// The rights. Package api names one with each route, and each method of Caller checks its own.
const (
	AnyKey Right = iota + 1
	Read
	ReadPayloads
	Repair // replay, recover and dismiss
	Manage
	Inspect
	RepairAll
	Administer
	Publish
)

// holders says which keys have each right. Unless it is for operators only, a tenant key has it for its own tenant.
var holders = map[Right]struct {
	operatorOnly bool
	scopes       []webhook.Scope // ScopeFull has every right, and is not listed.
}{
	AnyKey:       {scopes: []webhook.Scope{webhook.ScopeRead, webhook.ScopeSupport, webhook.ScopePublish}},
	Read:         {scopes: []webhook.Scope{webhook.ScopeRead, webhook.ScopeSupport}},
	ReadPayloads: {scopes: []webhook.Scope{webhook.ScopeRead}},
	Repair:       {scopes: []webhook.Scope{webhook.ScopeSupport}},
	Manage:       {},
	Inspect:      {operatorOnly: true, scopes: []webhook.Scope{webhook.ScopeRead, webhook.ScopeSupport}},
	RepairAll:    {operatorOnly: true, scopes: []webhook.Scope{webhook.ScopeSupport}},
	Administer:   {operatorOnly: true},
	Publish:      {operatorOnly: true, scopes: []webhook.Scope{webhook.ScopePublish}},
}

// IsOperatorOnly reports whether no tenant key has the right.
func (r Right) IsOperatorOnly() bool { return holders[r].operatorOnly }

// AllTenants stands for a tenant's id in the lists that an operator can read over a whole environment.
const AllTenants = ""

// Has reports whether the caller has a right, for a front to leave out what would be refused.
func (c Caller) Has(right Right) bool { return c.check(right, c.Key.Tenant) == nil }

// check is the one place where permissions are decided.
func (c Caller) check(right Right, tenant string) error {
	switch key := c.Key; {
	case !key.IsOperator() && (right.IsOperatorOnly() || tenant == AllTenants):
		return apperr.Errorf(apperr.CodeForbidden, "this needs an operator key")
	case !key.IsOperator() && tenant != key.Tenant:
		return apperr.Errorf(apperr.CodeForbidden, "this key is for the tenant %s alone", key.Tenant)
	case key.Scope != webhook.ScopeFull && !slices.Contains(holders[right].scopes, key.Scope):
		scopes := []string{string(webhook.ScopeFull)}
		for _, scope := range holders[right].scopes {
			scopes = append(scopes, string(scope))
		}
		return apperr.Errorf(apperr.CodeForbidden, "this key's scope is %s; this needs %s", key.Scope,
			apperr.Term(strings.Join(scopes, " or ")))
	}
	return nil
}

// permit checks a right to one tenant.
func (c Caller) permit(right Right, tenant string) (webhook.Tenant, error) {
	return webhook.Tenant{
		Env: c.Key.Environment, ID: tenant,
	}, cmp.Or(c.check(right, tenant), webhook.TenantSpelling.Check("tenant", tenant))
}

// permitList checks a right to one tenant or to AllTenants.
func (c Caller) permitList(right Right, tenant string) (webhook.Tenant, error) {
	if tenant == AllTenants {
		return webhook.Tenant{Env: c.Key.Environment}, c.check(right, tenant)
	}
	return c.permit(right, tenant)
}

// act checks a right to change one tenant, and returns what the audit log needs.
func (c Caller) act(right Right, tenant, reason string) (store.Action, error) {
	name, err := c.permit(right, tenant)
	return store.Action{
		Actor: c.Key.Actor(), Tenant: name, Reason: reason, ByTenant: !c.Key.IsOperator(), Repeat: c.repeat,
		Provided: c.provided,
	}, cmp.Or(err, webhook.CheckNote("reason", reason))
}

// actOnAll checks the right to change what belongs to the whole environment.
func (c Caller) actOnAll() (store.Action, error) { return c.actOnEach(Administer, "") }

// actOnEach is like act, for a change that reaches every tenant of the environment.
func (c Caller) actOnEach(right Right, reason string) (store.Action, error) {
	name, err := c.permitList(right, AllTenants)
	return store.Action{
		Actor: c.Key.Actor(), Tenant: name, Reason: reason, Repeat: c.repeat, Provided: c.provided,
	}, cmp.Or(err, webhook.CheckNote("reason", reason))
}

// OwnTenant returns the tenant of a tenant key, for the routes that name none.
func (c Caller) OwnTenant() (string, error) {
	if c.Key.IsOperator() {
		return "", apperr.Errorf(apperr.CodeForbidden,
			"this route is for a tenant key; with an operator key, use the one under /v1/tenants/{tenant}")
	}
	return c.Key.Tenant, nil
}

func requireReason(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return apperr.Invalid("reason", "is required; it goes into the audit log")
	}
	return nil
}
