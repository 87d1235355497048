package demo

import (
	"context"
	"fmt"
	"io"
	"time"
)

// narrator writes the story. After a failed write it is silent, and err says why.
type narrator struct {
	out   io.Writer
	began time.Time
	err   error
}

func (n *narrator) print(format string, args ...any) {
	if n.err == nil {
		_, n.err = fmt.Fprintf(n.out, format+"\n", args...)
	}
}

// say reports what somebody has just done.
func (n *narrator) say(who, format string, args ...any) {
	n.print("  %4.1fs  %-8s  %s", time.Since(n.began).Seconds(), who, fmt.Sprintf(format, args...))
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// poll repeats check until it is done or fails.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := pause(ctx, pollEvery); err != nil {
			return err
		}
	}
}
