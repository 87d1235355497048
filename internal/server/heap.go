package server

import "runtime"

// heapFloor is never written to, so the system gives it no memory.
const heapFloor = 16 << 20

// ReserveHeap makes the garbage collector pace itself as if the heap were larger, until release is called.
// A node holds so little that it would otherwise collect a hundred times a second under load,
// and a higher GOGC would also multiply the peak when the heap really is large.
func ReserveHeap() (release func()) {
	floor := make([]byte, heapFloor)
	return func() { runtime.KeepAlive(floor) }
}
