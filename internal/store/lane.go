package store

import "github.com/chasqui-hooks/chasqui/internal/webhook"

// maxCached bounds the tenants and endpoints that one lane keeps in memory.
const maxCached = 2048

// lane is a lane's row as this process last saw it, and what it has read of the lane's tenants.
// Locking the row shows whether another process has written since, so the cache is never stale.
type lane struct {
	clock, revision int64

	// These hold while the revision is the same.
	tenants   map[webhook.Tenant]*tenant
	endpoints map[Stamp]*Endpoint
	validKeys map[string]bool
	sources   map[Stamp]int64 // their revisions

	// This holds while the clock is the same.
	queues map[Stamp]*queue
}

func (l *lane) forget() {
	l.tenants, l.endpoints = map[webhook.Tenant]*tenant{}, map[Stamp]*Endpoint{}
	l.validKeys, l.sources = map[string]bool{}, map[Stamp]int64{}
	l.queues = map[Stamp]*queue{}
}

func (l *lane) refresh(clock, revision int64) {
	if revision != l.revision || len(l.tenants)+len(l.endpoints) > maxCached {
		l.forget()
	} else if clock != l.clock {
		clear(l.queues)
	}
	l.clock, l.revision = clock, revision
}

// laneSet has one bit for each lane.
type laneSet uint32

const allLanes laneSet = 1<<laneCount - 1

func laneOf(ref Stamp) laneSet { return 1 << ref.lane() }

func laneOfTenant(tenant webhook.Tenant) laneSet { return laneOf(homeOf(tenant)) }

// numbers lists the lanes in the one order in which all writers lock them.
func (s laneSet) numbers() (numbers []int) {
	for number := range laneCount {
		if s&(1<<number) != 0 {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
