package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type pagingFlags struct {
	Limit uint   `default:"50" placeholder:"N" help:"The most to list; 0 for all."`
	After string `placeholder:"CURSOR" help:"Go on where an earlier list ended."`
}

// everything is the paging that reads a whole list.
var everything = pagingFlags{}

// A pageReader returns up to size items of a list, from a cursor on.
type pageReader[T any] func(after string, size uint) (webhook.Page[T], error)

// pagesAt reads the list at a path of the API.
func pagesAt[T any](ctx context.Context, s *session, path string, filter query) pageReader[T] {
	return func(after string, size uint) (webhook.Page[T], error) {
		q := query{"limit": strconv.Itoa(int(size)), "after": after}
		maps.Copy(q, filter)
		return get[webhook.Page[T]](ctx, s, path, q)
	}
}

// pages reads as many pages as the limit takes, each only when the one before has been dealt with. An error is last.
func (read pageReader[T]) pages(paging pagingFlags) iter.Seq2[webhook.Page[T], error] {
	return func(yield func(webhook.Page[T], error) bool) {
		for after, got := paging.After, uint(0); paging.Limit == 0 || got < paging.Limit; {
			size := uint(webhook.MaxLimit)
			if paging.Limit > 0 {
				size = min(size, paging.Limit-got)
			}
			page, err := read(after, size)
			if !yield(page, err) || err != nil || page.Next == "" {
				return
			}
			after, got = page.Next, got+uint(len(page.Data))
		}
	}
}

// list gathers a list in memory, for a command that needs all of it at once.
func list[T any](
	ctx context.Context, s *session, path string, filter query, paging pagingFlags,
) (webhook.Page[T], error) {
	all := webhook.Page[T]{Data: []T{}}
	for page, err := range pagesAt[T](ctx, s, path, filter).pages(paging) {
		if err != nil {
			return all, err
		}
		all.Data, all.Next, all.RetainedSince = append(all.Data, page.Data...), page.Next, page.RetainedSince
	}
	return all, nil
}

// showList reads a list of the API and prints it.
func showList[T any](
	ctx context.Context, s *session, path string, filter query, paging pagingFlags, tb table[T],
) error {
	return showPages(s.printer, pagesAt[T](ctx, s, path, filter).pages(paging), tb)
}

// showPages prints a list as a table or as lines of JSON.
func showPages[T any](p printer, pages iter.Seq2[webhook.Page[T], error], tb table[T]) error {
	long := longTable[T]{table: tb}
	err := writePages(p, pages, func(w io.Writer, items []T) error {
		return printer{Streams{Out: w}, p.json}.show(listOf(items), func(t *text) { long.write(t, items) })
	})
	if err == nil && !p.json && long.widths == nil {
		return p.say(nil, "%s", tb.empty)
	}
	return err
}

// writePages writes a list as it is read, so a command holds one page however long the list is. If the list breaks
// off, the error says so, since what has been written could pass for all of it.
func writePages[T any](p printer, pages iter.Seq2[webhook.Page[T], error], write func(io.Writer, []T) error) error {
	out, written := bufio.NewWriter(p.Out), 0
	var last webhook.Page[T]
	for page, err := range pages {
		if err != nil && written > 0 {
			return fmt.Errorf("the list is incomplete, with %s: %w%s", count(written, "row"), err,
				onlyIf(last.Next != "", "; for the rest, add --after "+last.Next))
		} else if err != nil {
			return err
		}
		if err := errors.Join(write(out, page.Data), out.Flush()); err != nil {
			return fmt.Errorf("the list is incomplete: %w", err)
		}
		written, last.Next, last.RetainedSince = written+len(page.Data), page.Next, page.RetainedSince
	}
	if last.Next != "" {
		p.remark("There are more: raise --limit, or add --after %s", last.Next)
	}
	p.warnOfRetention(last.RetainedSince)
	return nil
}

// warnOfRetention says so if a list's range reaches further back than the server keeps its items.
func (p printer) warnOfRetention(retainedSince *webhook.Time) {
	if retainedSince != nil {
		p.remark("Warning: this is complete only from %s on. The server's --retention removes what is older.",
			retainedSince)
	}
}
