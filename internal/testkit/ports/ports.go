// Package ports reserves loopback ports for tests that must name an address before anything listens there.
package ports

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// The ports and their guards lie below those that the system hands out, so no listener on port 0 gets one.
const first, count = 10000, 10000

// Reserve returns a free port, which no other test of any process is given until this one ends. So it stays free while
// a program starts or restarts. The reservation is a listener on a second port, its guard.
func Reserve(tb testing.TB) int {
	tb.Helper()
	var err error
	for range count {
		port := first + rand.IntN(count)
		var guard, probe net.Listener
		if guard, err = listen(port + count); err != nil {
			continue
		}
		tb.Cleanup(func() { _ = guard.Close() })
		if probe, err = listen(port); err == nil && probe.Close() == nil {
			return port
		}
	}
	tb.Fatalf("no port is free: %v", err)
	return 0
}

// Address returns a port's address on loopback.
func Address(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func listen(port int) (net.Listener, error) { return net.Listen("tcp", Address(port)) }
