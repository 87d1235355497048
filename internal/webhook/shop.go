package webhook

import "slices"

// ShopTenant is the tenant of a server that one shop runs for itself, so that the shop need not invent one.
const ShopTenant = "shop"

// TenantsToTellAShop is how many tenants IsOneShop must see: one more than a shop's server can have.
const TenantsToTellAShop = 3

// IsOneShop reports whether an environment with these tenants is empty or a shop's, and so no platform's.
func IsOneShop(tenants []TenantEntry) bool {
	return !slices.ContainsFunc(tenants, func(t TenantEntry) bool {
		return t.ID != ShopTenant && t.ID != OperatorTenant
	})
}
