package store

import (
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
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

// fitting returns how many of the items with these sizes fit in a page. The first always does.
func fitting(sizes []int) int {
	total := 0
	for i, size := range sizes {
		if total += size; total > webhook.PageBytes && i > 0 {
			return i
		}
	}
	return len(sizes)
}

// ownedTable describes how to list a table of settings, such as endpoints. selectRows reads its rows and selectSizes
// their sizes. Each must end in a WHERE condition, because listOwned appends further ones.
type ownedTable struct {
	alias, selectRows, selectSizes string
	args                           []any // of those conditions
	// newest, if it is set, gives the rows of a page, for a list that has too few of the table's rows to walk them all.
	// The conditions then have no arguments.
	newest func(within stamp.Span, limit int) ([]stamp.Stamp, error)
}

// shownBytes is about what an endpoint or a source takes in an answer, beside its config.
const shownBytes = 600

// listOwned fills a page from such a table. It measures the rows first, and reads one more than fit.
func listOwned[T any](
	r *Reader, page *pager[T], each database.Scanner, table ownedTable, name webhook.Tenant, paging webhook.Paging,
) error {
	var owner stamp.Stamp
	within, err := stamp.All(name.Env).Page(paging)
	if err == nil && name.ID != "" {
		owner, err = r.tenantRef(name)
	}
	if err != nil {
		return err
	}
	read := func(each database.Scanner, query string) error {
		c, ref := &conditions{args: slices.Clone(table.args)}, table.alias+".ref"
		if name.ID != "" {
			c.add(table.alias+".tenant = ?", owner)
		}
		c.add(ref+" >= ?", within.Low)
		c.add(ref+" < ?", within.High)
		query += " AND " + c.String() + " ORDER BY " + ref + " DESC LIMIT " + c.place(page.limit())
		return r.Query(each, query, c.args...)
	}
	if table.newest != nil {
		refs, err := table.newest(within, page.limit())
		if err != nil {
			return err
		}
		read = func(each database.Scanner, query string) error {
			return r.QueryEach(each, query+" AND "+table.alias+".ref = $1", database.Each(refs[:min(len(refs), page.limit())]))
		}
	}

	var sizes []int
	if err := read(database.Collect(&sizes), table.selectSizes); err != nil {
		return err
	}
	for i := range sizes {
		sizes[i] += shownBytes
	}
	page.size = min(page.size, fitting(sizes))
	return read(each, table.selectRows)
}
