package providertest

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"time"
)

// entry is a part of a provider's list, which is kept oldest first.
type entry interface{ changedAt() time.Time }

// listed returns the entries that a list shows by now.
func listed[E entry](m *Mock, entries []E) []E {
	limit := m.options.Now().Add(-m.options.ListDelay)
	return entries[:sort.Search(len(entries), func(i int) bool { return entries[i].changedAt().After(limit) })]
}

// span returns the bounds of the entries whose time, in whole seconds as providers give it, is in a closed range.
func span[E entry](entries []E, from, to time.Time) (first, end int) {
	second := func(i int) time.Time { return entries[i].changedAt().Truncate(time.Second) }
	first = sort.Search(len(entries), func(i int) bool { return !second(i).Before(from) })
	return first, max(first, sort.Search(len(entries), func(i int) bool { return second(i).After(to) }))
}

func within[E entry](entries []E, from, to time.Time) []E {
	first, end := span(entries, from, to)
	return entries[first:end]
}

// object is an entry in a list by creation: a payment, its nth refund, or its dispute. Such a list
// shows an object as it is now, and a change does not move it.
type object struct {
	number, nth int
	created     time.Time
}

func (o object) changedAt() time.Time { return o.created }

// objects are a provider's lists by creation.
type objects struct{ payments, refunds, disputes []object }

func (o *objects) enter(c change) {
	switch made := (object{number: c.number, created: c.updated}); {
	case c.isRefund:
		made.nth = len(c.refunds) - 1
		o.refunds = append(o.refunds, made)
	case c.stage == Pending:
		o.payments = append(o.payments, made)
	case c.dispute() == "open":
		o.disputes = append(o.disputes, made)
	}
}

// newestFirst returns up to count entries after skipping so many of the newest.
func newestFirst[E entry](entries []E, skip, count int) []E {
	end := max(len(entries)-skip, 0)
	page := slices.Clone(entries[max(end-count, 0):end])
	slices.Reverse(page)
	return page
}

// array returns the JSON array of what render makes of each item.
func array[T any](items []T, render func(T) []byte) []byte {
	rendered := make([][]byte, len(items))
	for i, item := range items {
		rendered[i] = render(item)
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(rendered, []byte(",")))
}

// indexes returns 0 to count-1.
func indexes(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}
