package store

import (
	"context"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// OtherTypes returns the types, other than payment, under which a tenant has a published state with an id.
func (s *Store) OtherTypes(ctx context.Context, name webhook.Tenant, id string) (types []string, err error) {
	err = s.read(ctx, func(r reader) error {
		tenant, err := r.TenantRef(name)
		if err != nil {
			return err
		}
		return r.Query(database.Collect(&types), `SELECT type FROM resources
			WHERE id = $1 AND tenant = $2 AND type <> 'payment' AND source_id = '' AND seq > 0 ORDER BY type LIMIT $3`, id, tenant, maxOtherTypes)
	})
	return types, err
}

// maxOtherTypes bounds the states that one page has to read.
const maxOtherTypes = 5
