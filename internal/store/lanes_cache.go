package store

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// What one lane keeps in memory between transactions. Past a bound, entries leave at random,
// so the cost rises little by little and there is no size at which everything is read anew.
const (
	maxCachedEndpoints = 2048
	maxCachedTenants   = 2048
	maxCachedRoutes    = 32768
)

// laneRow mirrors the table lanes.
type laneRow struct {
	queuesRevision        int64
	lastStamp, revision   int64
	writtenAt             int64
	aheadFrom, aheadUntil int64
	fanOuts               int
	owner, ownedUntil     int64
	recentUsage           []byte
	usageBatch            int64
}

// lane is a lane's row as this process last saw it, and what it has read of the lane's tenants.
// Locking the row shows whether another process has written since, so the cache is never stale.
type lane struct {
	laneRow
	inFlight inFlightCounts
	verified verifiedCounts

	// Each of these is valid while its own revision is unchanged.
	tenants map[webhook.Tenant]*tenant
	routes  int // of all those

	// These are valid while the lane's revision is unchanged. Any change of settings or keys raises it.
	endpoints       map[stamp.Stamp]*Endpoint
	validKeys       map[string]*webhook.Key // nil if unknown or revoked; else its id, expiry and last use
	sourceRevisions map[stamp.Stamp]int64

	// These are valid while the revision of the queues is unchanged, but for their counts of attempts in flight.
	queues map[stamp.Stamp]*queue
}

// forget empties the cache.
func (l *lane) forget() {
	l.tenants, l.routes, l.inFlight = map[webhook.Tenant]*tenant{}, 0, nil
	l.forgetSettings()
}

func (l *lane) forgetSettings() {
	for _, owner := range l.tenants {
		owner.checked = false
	}
	l.endpoints, l.queues = map[stamp.Stamp]*Endpoint{}, map[stamp.Stamp]*queue{}
	l.validKeys, l.sourceRevisions = map[string]*webhook.Key{}, map[stamp.Stamp]int64{}
}

// refresh drops what another process's writes have outdated.
func (l *lane) refresh(stored laneRow, inFlight []byte) {
	if stored.lastStamp < l.lastStamp { // the database has lost commits, as in a failover to a standby that was behind
		l.forget()
	}
	if stored.lastStamp != l.lastStamp || l.inFlight == nil {
		l.inFlight = decodeInFlight(inFlight)
	}
	switch {
	case stored.revision != l.revision:
		l.forgetSettings()
	case stored.queuesRevision != l.queuesRevision:
		clear(l.queues)
	case stored.lastStamp != l.lastStamp:
		for ref, q := range l.queues {
			if q != nil {
				q.InFlight = l.inFlight[ref]
				l.dropIfMiscounted(q)
			}
		}
	}
	l.laneRow = stored
}

// trim keeps the cache within its bounds. A map is walked from a random place.
func (l *lane) trim() {
	for ref := range l.endpoints {
		if len(l.endpoints) <= maxCachedEndpoints {
			break
		}
		delete(l.endpoints, ref)
		delete(l.queues, ref)
	}
	for name, owner := range l.tenants {
		if len(l.tenants) <= maxCachedTenants && l.routes <= maxCachedRoutes {
			break
		}
		l.routes -= len(owner.routes)
		delete(l.tenants, name)
	}
}

// A delivery that succeeds at once changes nothing of its queue but the count of attempts in flight. On a shared
// database the lane's row repeats those counts, so a node can keep its cached queues through other nodes' usual rounds.
// The table deliveries stays the truth: a queue whose attempts are counted there corrects the row.

// inFlightCounts has a lane's endpoints that have attempts in flight.
type inFlightCounts map[stamp.Stamp]int

const inFlightEntrySize = refSize + 4

func decodeInFlight(stored []byte) inFlightCounts {
	counts := inFlightCounts{}
	for entry := range slices.Chunk(stored, inFlightEntrySize) {
		counts[stamp.Stamp(binary.BigEndian.Uint64(entry))] = int(int32(binary.BigEndian.Uint32(entry[refSize:])))
	}
	return counts
}

func (c inFlightCounts) encode() []byte {
	stored := make([]byte, 0, inFlightEntrySize*len(c))
	for _, endpoint := range slices.Sorted(maps.Keys(c)) {
		stored = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(stored, uint64(endpoint)),
			uint32(c[endpoint]))
	}
	return stored
}

// uncounted, in place of a count, makes selectQueues count a queue's attempts in flight in the table deliveries.
const uncounted = -1

// verifiedCounts has the endpoints for which the lane's row has lately agreed with the table deliveries.
// Counting there visits every attempt since the oldest open snapshot, which is too dear for each round.
type verifiedCounts struct {
	since     time.Time
	endpoints map[stamp.Stamp]bool
}

// trustedInFlight returns an endpoint's count in the lane's row, or uncounted if that is to be verified.
func (l *lane) trustedInFlight(endpoint stamp.Stamp, now time.Time) int {
	if now.Sub(l.verified.since).Abs() >= fullLookEvery {
		l.verified = verifiedCounts{now, map[stamp.Stamp]bool{}}
	}
	if !l.verified.endpoints[endpoint] {
		return uncounted
	}
	return l.inFlight[endpoint]
}

// verifyInFlight marks an endpoint's count in the lane's row as trusted if it agrees with the queue that has just been
// read. A count that differs is corrected by noteInFlight but not trusted yet, since this transaction may fail and
// leave the wrong one stored.
func (t *Txn) verifyInFlight(q *queue) {
	if l := t.lane(q.Endpoint); t.store.Shared() && l.inFlight[q.Endpoint] == q.InFlight {
		l.verified.endpoints[q.Endpoint] = true
	}
}

// dropIfMiscounted drops a queue from the cache if it counts fewer attempts in flight than this node has leased. One of
// them has then ended on another node, or a failover has lost its commit. The cached leases are outdated, so the queue
// must be read and counted again.
func (l *lane) dropIfMiscounted(q *queue) {
	if q.InFlight < len(q.leased) {
		delete(l.queues, q.Endpoint)
		delete(l.verified.endpoints, q.Endpoint)
	}
}

// noteInFlight puts a queue's count in its lane's row.
func (t *Txn) noteInFlight(q *queue) {
	counts := t.lane(q.Endpoint).inFlight
	if !t.store.Shared() || counts[q.Endpoint] == q.InFlight {
		return
	}
	if counts[q.Endpoint], t.wrote = q.InFlight, true; q.InFlight == 0 {
		delete(counts, q.Endpoint)
	}
}
