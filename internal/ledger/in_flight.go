package ledger

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/stamp"
)

// A delivery that succeeds at once changes nothing of its queue but the count of attempts in flight. On a shared
// database the lane's row repeats those counts, so a node can keep its cached queues through other nodes' usual rounds.
// The table deliveries stays the truth: a queue that is read from there corrects the row.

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
		stored = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(stored, uint64(endpoint)), uint32(c[endpoint]))
	}
	return stored
}

// noteInFlight puts a queue's count in its lane's row.
func (t *Txn) noteInFlight(q *queue) {
	counts := t.lane(q.Endpoint).inFlight
	if !t.ledger.Shared() || counts[q.Endpoint] == q.InFlight {
		return
	}
	if counts[q.Endpoint], t.wrote = q.InFlight, true; q.InFlight == 0 {
		delete(counts, q.Endpoint)
	}
}
