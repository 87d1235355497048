package store

import (
	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// pager builds a page from rows that are read newest first, with a limit one above the page's size.
type pager[T any] struct {
	webhook.Page[T]
	size int
	last stamp.Stamp
}

func newPager[T any](paging webhook.Paging) *pager[T] {
	return &pager[T]{Page: webhook.Page[T]{Data: []T{}}, size: paging.Size()}
}

func (p *pager[T]) limit() int { return p.size + 1 }

func (p *pager[T]) add(seq stamp.Stamp, item T) {
	if len(p.Data) == p.size {
		p.Next = p.last.Cursor()
		return
	}
	p.Data, p.last = append(p.Data, item), seq
}

// listOwned reads one page, and one row more, of a table whose rows have a ref and a tenant.
func (r reader) listOwned(each database.Scanner, query, table string, name webhook.Tenant, paging webhook.Paging) error {
	within, err := stamp.All(name.Env).Page(paging)
	if err != nil {
		return err
	}
	args := []any{within.Low, within.High, paging.Size() + 1}
	if name.ID != "" {
		owner, err := r.TenantRef(name)
		if err != nil {
			return err
		}
		query, args = query+" AND "+table+".tenant = $4", append(args, owner)
	}
	ref := table + ".ref"
	return r.Query(each, query+" AND "+ref+" >= $1 AND "+ref+" < $2 ORDER BY "+ref+" DESC LIMIT $3", args...)
}
