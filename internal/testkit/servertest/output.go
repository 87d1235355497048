package servertest

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
)

// Output is a log or a stream that a test can read while it is being written.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Has reports whether the text has been written by now.
func (o *Output) Has(text string) bool { return strings.Contains(o.String(), text) }

// LinesWith returns the lines that contain the text.
func (o *Output) LinesWith(text string) []string {
	return slices.DeleteFunc(strings.Split(o.String(), "\n"), func(line string) bool {
		return !strings.Contains(line, text)
	})
}

// Logger writes messages of every level to the output.
func (o *Output) Logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(o, &slog.HandlerOptions{Level: slog.LevelDebug}))
}
