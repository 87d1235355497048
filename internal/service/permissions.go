package service

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/ledger"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Right is what an operation asks of a key.
type Right struct {
	operatorOnly bool
	scope        webhook.Scope // that has the right beside ScopeFull
}

// The rights. A tenant key has the first two, for its own tenant.
var (
	Read       = Right{scope: webhook.ScopeRead}
	Manage     = Right{scope: webhook.ScopeFull}
	Inspect    = Right{operatorOnly: true, scope: webhook.ScopeRead}
	Administer = Right{operatorOnly: true, scope: webhook.ScopeFull}
	Publish    = Right{operatorOnly: true, scope: webhook.ScopePublish}
)

// AllTenants stands for a tenant's id in the lists that an operator can read over a whole environment.
const AllTenants = ""

// Has reports whether the caller has a right, for a front to leave out what would be refused.
func (c Caller) Has(right Right) bool { return c.check(right, c.Key.Tenant) == nil }

// check is the one place where permissions are decided.
func (c Caller) check(right Right, tenant string) error {
	switch key := c.Key; {
	case !key.IsOperator() && (right.operatorOnly || tenant == AllTenants):
		return webhook.Errorf(webhook.CodeForbidden, "this needs an operator key")
	case !key.IsOperator() && tenant != key.Tenant:
		return webhook.Errorf(webhook.CodeForbidden, "this key is for the tenant %s alone", key.Tenant)
	case key.Scope != webhook.ScopeFull && key.Scope != right.scope:
		scopes := slices.Compact([]string{string(webhook.ScopeFull), string(right.scope)})
		return webhook.Errorf(webhook.CodeForbidden, "this key's scope is %s; this needs %s", key.Scope, strings.Join(scopes, " or "))
	}
	return nil
}

// permit checks a right to one tenant.
func (c Caller) permit(right Right, tenant string) (webhook.Tenant, error) {
	return webhook.Tenant{Env: c.Key.Environment, ID: tenant}, cmp.Or(c.check(right, tenant), webhook.TenantSpelling.Check("tenant", tenant))
}

// permitList checks a right to one tenant or to AllTenants.
func (c Caller) permitList(right Right, tenant string) (webhook.Tenant, error) {
	if tenant == AllTenants {
		return webhook.Tenant{Env: c.Key.Environment}, c.check(right, tenant)
	}
	return c.permit(right, tenant)
}

// act checks a right to change one tenant, and returns what the audit log needs.
func (c Caller) act(right Right, tenant, reason string) (ledger.Act, error) {
	name, err := c.permit(right, tenant)
	return ledger.Act{Actor: c.Key.Actor(), Tenant: name, Reason: reason, ByTenant: !c.Key.IsOperator()}, cmp.Or(err, webhook.CheckNote("reason", reason))
}

// actOnAll checks the right to change what belongs to the whole environment.
func (c Caller) actOnAll(reason string) (ledger.Act, error) {
	name, err := c.permitList(Administer, AllTenants)
	return ledger.Act{Actor: c.Key.Actor(), Tenant: name, Reason: reason}, cmp.Or(err, webhook.CheckNote("reason", reason))
}

// OwnTenant returns the tenant of a tenant key, for the routes that name none.
func (c Caller) OwnTenant() (string, error) {
	if c.Key.IsOperator() {
		return "", webhook.Errorf(webhook.CodeForbidden, "this route is for a tenant key; with an operator key, use the one under /v1/tenants/{tenant}")
	}
	return c.Key.Tenant, nil
}

func requireReason(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return webhook.Invalid("reason", "is required; it goes into the audit log")
	}
	return nil
}
