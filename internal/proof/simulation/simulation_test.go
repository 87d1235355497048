// Package simulation runs several real nodes on one goroutine, under a seeded scheduler and a virtual
// clock, and checks Chasqui's promises while everything around them fails. docs/contributor/simulation.md describes it.
//
// Begin with world_test.go. The checks know the product only by what receivers and providers see,
// and by the store's public methods.
package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
)

var (
	firstSeed    = flag.Uint64("seed", 1, "the seed of the first world; each further world has the next")
	wantFaults   = flag.Int("faults", 100, "run worlds until they have had this many faults")
	wantPayments = flag.Int("payments", 50, "run worlds until they have had this many payments")
	printTrace   = flag.Bool("print", false, "print the trace: all that happens")
)

// counts says how often each thing has happened.
type counts map[string]int

const (
	countFaults   = "faults"
	countPayments = "payments"
)

func TestSimulation(t *testing.T) {
	total := counts{}
	defer func() {
		for _, name := range slices.Sorted(maps.Keys(total)) {
			t.Logf("%10d  %s", total[name], name)
		}
	}()
	for seed := *firstSeed; total["worlds"] == 0 || total[countFaults] < *wantFaults ||
		total[countPayments] < *wantPayments; seed++ {
		w := simulate(t, seed)
		for name, count := range w.counts {
			total[name] += count
		}
		if total["worlds"]++; w.large {
			t.Logf("up to seed %d: %d faults, %d payments", seed, total[countFaults], total[countPayments])
		}
	}
}

// traces holds the hash of each world's trace, which spares the next test one of its two runs.
var traces = map[uint64]uint64{}

func TestASeedGivesTheSameTrace(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+3; seed++ { // one world of each length
		if _, known := traces[seed]; !known {
			simulate(t, seed)
		}
		if first := traces[seed]; simulate(t, seed).trace.Sum64() != first {
			t.Fatalf("seed %d gave two traces; compare two runs with -print", seed)
		}
	}
}

// simulate runs one world to its end, and fails the test at its first broken promise.
func simulate(t *testing.T, seed uint64) *world {
	t.Helper()
	w := newWorld(seed)
	if *printTrace {
		w.traceTo = os.Stdout
	}
	if err := w.run(); err != nil {
		t.Fatalf("seed %d, after %s: %v\nto see it again: %s", seed, w.now.Sub(epoch), err,
			fmt.Sprintf("go test ./internal/proof/simulation -v -run TestSimulation -seed %d -faults 0 -payments 0 -print", seed))
	}
	traces[seed] = w.trace.Sum64()
	return w
}
