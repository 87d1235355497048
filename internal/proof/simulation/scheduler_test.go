package simulation

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"time"
)

// epoch is when every world begins.
var epoch = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// scheduler holds the true time, all that is yet to happen, and the world's only source of chance.
type scheduler struct {
	*rand.Rand
	now   time.Time
	tasks tasks
	added int
}

type task struct {
	at   time.Time
	turn int
	work func()
}

func (s *scheduler) at(at time.Time, work func()) {
	s.added++
	heap.Push(&s.tasks, task{latest(at, s.now), s.added, work})
}

func (s *scheduler) after(wait time.Duration, work func()) { s.at(s.now.Add(wait), work) }

// step moves the time to the next task, and does it.
func (s *scheduler) step() {
	next := heap.Pop(&s.tasks).(task)
	s.now = next.at
	next.work()
}

func (s *scheduler) oneIn(n int) bool { return s.IntN(n) == 0 }

// upTo returns a random time in whole microseconds, which is what the database stores.
func (s *scheduler) upTo(longest time.Duration) time.Duration {
	return time.Duration(s.Int64N(longest.Microseconds())+1) * time.Microsecond
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func latest(first time.Time, others ...time.Time) time.Time {
	for _, other := range others {
		if other.After(first) {
			first = other
		}
	}
	return first
}

// tasks implements heap.Interface.
type tasks []task

func (h tasks) Len() int { return len(h) }

func (h tasks) Less(i, j int) bool {
	return cmp.Or(h[i].at.Compare(h[j].at), cmp.Compare(h[i].turn, h[j].turn)) < 0
}

func (h tasks) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *tasks) Push(added any) { *h = append(*h, added.(task)) }

func (h *tasks) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
