package server

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// minHeadroom is how much garbage may gather between two collections, however little is live.
	minHeadroom = 22 << 20
	// smallestHeap is the heap below which Go's runtime does not collect at GOGC=100. The runtime scales it by GOGC, so
	// gcPercent must not divide by less, or the headroom would be far above minHeadroom.
	smallestHeap = 4 << 20
)

// PaceCollector adjusts GOGC after every collection, for the rest of the process's life, so that a small heap can grow
// by minHeadroom before the next one. A node has so little live memory that it would otherwise collect a hundred times
// a second under load. A fixed high GOGC would also multiply the peak when the heap really is large. It does nothing if
// the operator has set GOGC.
var PaceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		afterEachCollection(func() { debug.SetGCPercent(gcPercent(markedBytes())) })
	}
})

// afterEachCollection calls do now and after every garbage collection. It allocates an object that nothing refers to,
// and the cleanup of that object calls this function again.
func afterEachCollection(do func()) {
	do()
	runtime.AddCleanup(new(*byte), afterEachCollection, do)
}

// markedBytes is what GOGC is a percentage of.
func markedBytes() (total uint64) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples {
		total += sample.Value.Uint64()
	}
	return total
}

func gcPercent(marked uint64) int {
	return max(100, int(100*minHeadroom/max(marked, smallestHeap)))
}
