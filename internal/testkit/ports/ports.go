// Package ports reserves loopback ports for tests that must name an address before anything listens there.
package ports

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"syscall"
	"testing"
)

// The ports and their guards lie below those that the system hands out, so no listener on port 0 gets one.
const first, count = 10000, 10000

// Reserve returns a free port, which no other test of any process is given until this one ends. So it stays free while
// a program starts or restarts.
func Reserve(tb testing.TB) int {
	tb.Helper()
	port, guard, err := Take()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = guard.Close() })
	return port
}

// Take reserves a port until its guard is closed, which is a listener on a second port.
func Take() (port int, guard io.Closer, err error) {
	for range count {
		port = first + rand.IntN(count)
		if guard, err = listen(port + count); err != nil {
			continue
		}
		if err = probe(port); err == nil {
			return port, guard, nil
		}
		_ = guard.Close()
	}
	return 0, nil, fmt.Errorf("no port is free: %w", err)
}

// probe checks that no program outside the tests listens on a port.
func probe(port int) error {
	// A process that another test starts meanwhile would inherit the listener, and keep the port until it has loaded its
	// program. On other systems Listen takes this lock itself, and taking it twice could deadlock.
	if runtime.GOOS == "linux" {
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	listener, err := listen(port)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Address returns a port's address on loopback.
func Address(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func listen(port int) (net.Listener, error) { return net.Listen("tcp", Address(port)) }
