package server

import (
	"runtime"
	"testing"
)

func TestOnlyASmallHeapGetsMoreRoomThanItsSize(t *testing.T) {
	for _, c := range []struct {
		marked uint64
		want   int
	}{{0, 550}, {4 << 20, 550}, {11 << 20, 200}, {22 << 20, 100}, {1 << 30, 100}} {
		if got := gcPercent(c.marked); got != c.want {
			t.Errorf("with %d bytes marked GOGC is %d, want %d", c.marked, got, c.want)
		}
	}
}

func TestThePaceIsSetAgainAfterEachCollection(t *testing.T) {
	marked := make(chan uint64, 1)
	afterEachCollection(func() {
		select {
		case marked <- markedBytes():
		default:
		}
	})
	<-marked
	for seen := 0; seen < 3; {
		runtime.GC()
		select {
		case bytes := <-marked:
			if seen++; bytes == 0 {
				t.Fatal("a collection marked nothing")
			}
		default:
		}
	}
}
