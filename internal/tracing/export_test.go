package tracing

import "time"

// FlushTimeout is how long a stop waits for the collector outside tests.
var FlushTimeout = flushTimeout

// SetFlushTimeout replaces that limit. No stop may be under way.
func SetFlushTimeout(limit time.Duration) { flushTimeout = limit }
