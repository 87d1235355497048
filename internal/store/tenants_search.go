package store

import (
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tenantsSearchedAtOnce is how many tenants one query of a search reads.
const tenantsSearchedAtOnce = 2000

// searchTenants returns the newest tenants whose id or name holds a text. They are compared here and not in SQL, where
// SQLite knows the capitals of ASCII alone and neither engine takes "panaderia" for "Panadería".
func (r *Reader) searchTenants(within stamp.Span, text string, limit, step int) (found []stamp.Stamp, err error) {
	text = webhook.SearchForm(text)
	for read := step; err == nil && read == step && len(found) < limit; {
		read = 0
		err = r.Query(func(row database.Row) error {
			var id, name string
			err := row.Scan(&within.High, &id, &name)
			if read++; strings.Contains(strings.ToLower(id), text) || strings.Contains(webhook.SearchForm(name), text) {
				found = append(found, within.High)
			}
			return err
		}, `SELECT t.ref, t.id, COALESCE((SELECT p.name FROM tenant_profiles p WHERE p.tenant = t.ref), '')
			FROM tenants t WHERE t.ref >= $1 AND t.ref < $2 AND t.deleted + 0 = 0 ORDER BY t.ref DESC LIMIT $3`,
			within.Low, within.High, step)
	}
	return found[:min(len(found), limit)], err
}
