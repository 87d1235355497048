package dispatch

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/store"
)

const (
	roundQueues = 256
	// crowdedPause is how long an endpoint that the budget has no room for waits to ask again.
	crowdedPause = 50 * time.Millisecond
)

type appointment struct {
	tenant store.Stamp
	at     time.Time
}

// agenda holds the endpoints that have work within the horizon. It has one entry for an endpoint,
// whatever its backlog, and is only a hint: a poll of the database restores it.
type agenda struct {
	endpoints map[store.Stamp]appointment
	shelved   map[store.Stamp]time.Time // until when an endpoint gets no appointment
	next      time.Time                 // no appointment is earlier
}

func newAgenda() agenda {
	return agenda{endpoints: map[store.Stamp]appointment{}, shelved: map[store.Stamp]time.Time{}}
}

func (a *agenda) shelve(endpoint store.Stamp, until time.Time) {
	a.shelved[endpoint] = until
	delete(a.endpoints, endpoint)
}

func (a *agenda) add(due store.Due, now time.Time) {
	if now.Before(a.shelved[due.Endpoint]) {
		return
	}
	delete(a.shelved, due.Endpoint)
	at := now.Add(max(due.In, 0))
	if known, ok := a.endpoints[due.Endpoint]; !ok || at.Before(known.at) {
		a.endpoints[due.Endpoint] = appointment{due.Tenant, at}
	}
	if at.Before(a.next) {
		a.next = at
	}
}

// take removes and returns endpoints that are due and that the budget has room for.
// The map's random order gives each the same chance.
func (a *agenda) take(now time.Time, b *budget) (due []store.Stamp) {
	if now.Before(a.next) {
		return nil
	}
	a.next = now.Add(time.Hour)
	for endpoint, entry := range a.endpoints {
		if !entry.at.After(now) && len(due) < roundQueues {
			room, busy := b.peek(endpoint, entry.tenant)
			if room > 0 {
				due = append(due, endpoint)
			}
			if room > 0 || busy { // a busy endpoint is served by the round that records its next result
				delete(a.endpoints, endpoint)
				continue
			}
			entry.at = now.Add(crowdedPause)
			a.endpoints[endpoint] = entry
		}
		if entry.at.Before(a.next) {
			a.next = entry.at
		}
	}
	return due
}
