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
	// smallestHeap is the runtime's own least goal, which GOGC multiplies too.
	smallestHeap = 4 << 20
)

// PaceCollector gives a small heap room to grow for the rest of the process's life, unless GOGC is set.
// A node holds so little that it would otherwise collect a hundred times a second under load,
// and a GOGC that stayed high would also multiply the peak when the heap really is large.
var PaceCollector = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		afterEachCollection(func() { debug.SetGCPercent(gcPercent(markedBytes())) })
	}
})

// afterEachCollection calls do now, and whenever a collection has freed the object that it leaves behind.
func afterEachCollection(do func()) {
	do()
	runtime.AddCleanup(new(*byte), afterEachCollection, do)
}

// markedBytes is what GOGC is a percentage of.
func markedBytes() (total uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		total += sample.Value.Uint64()
	}
	return total
}

func gcPercent(marked uint64) int {
	return max(100, int(100*minHeadroom/max(marked, smallestHeap)))
}
