package metrics

import "time"

// GaugesTimeout is the limit that a scrape's queries have outside tests.
var GaugesTimeout = gaugesTimeout

// SetGaugesTimeout replaces that limit. No scrape may be under way.
func SetGaugesTimeout(limit time.Duration) { gaugesTimeout = limit }
