package providertest

import (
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
