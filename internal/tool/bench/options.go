package bench

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Defaults of Options.
const (
	DefaultEvents     = 50_000
	DefaultPublishers = 128
	DefaultTenants    = 100
)

const (
	maxDelay                   = webhook.Duration(5 * time.Second)
	maxNodes                   = 16
	minRetention, maxRetention = webhook.Duration(time.Second), webhook.Duration(time.Hour)
)

// Options describe a run. The zero value is the standard one.
type Options struct {
	// Program is the chasqui executable that is run as the server; this one by default.
	Program string `json:"-"`
	// DB says where to measure; the system's temporary directory by default. What it holds is never read or changed:
	// the run has a schema of its own in a PostgreSQL database, or a directory of its own beside a SQLite path, and
	// removes it.
	DB string `json:"-"`
	// OutboxDB is the PostgreSQL database in which the outbox gets a schema of its own; DB by default.
	OutboxDB string `json:"-"`
	// Progress, if set, gets a line as each stage begins.
	Progress io.Writer `json:"-"`

	Events     int  `json:"events"`     // on each path
	Publishers int  `json:"publishers"` // connections, each with one request at a time
	Tenants    int  `json:"tenants"`    // each with one endpoint and one source
	Rate       int  `json:"rate"`       // events a second; 0 for as fast as they are accepted
	Payments   bool `json:"payments"`   // each event names a payment; published ones have their own id and a snapshot
	Hung       int  `json:"hung"`       // further tenants whose endpoints never answer
	Backlog    int  `json:"backlog"`    // events that wait for the hung endpoints, in all; one each by default
	Watches    int  `json:"watches"`    // payments that stay open, and are looked up throughout
	// server processes, over which the publishers are spread; several need PostgreSQL
	Nodes  int  `json:"nodes"`
	Outbox bool `json:"outbox"` // as many events again go through an outbox

	HTTPS  bool             `json:"https,omitzero"`   // each tenant's endpoint is on an HTTPS host of its own
	Delay  webhook.Duration `json:"delay,omitzero"`   // how long an endpoint takes to answer
	HangUp bool             `json:"hang_up,omitzero"` // endpoints close the connection after each answer

	EncryptEvents bool `json:"encrypt_events,omitzero"`

	// Retention, if set, is the servers' period. The measurement then begins once events are being removed.
	Retention webhook.Duration `json:"retention,omitzero"`
}

// complete fills in the defaults and checks the limits.
func (o Options) complete() (_ Options, err error) {
	o.Events, o.Publishers, o.Tenants = cmp.Or(o.Events, DefaultEvents), cmp.Or(o.Publishers, DefaultPublishers),
		cmp.Or(o.Tenants, DefaultTenants)
	o.Backlog, o.Nodes = cmp.Or(o.Backlog, o.Hung), cmp.Or(o.Nodes, 1)
	for _, limit := range []struct {
		name             string
		value, low, high int
	}{
		{"events", o.Events, 1, 10_000_000}, {"publishers", o.Publishers, 1, 10_000},
		{"tenants", o.Tenants, 1, 100_000},
		{"rate", o.Rate, 0, 1_000_000}, {"hung", o.Hung, 0, 10_000}, {"backlog", o.Backlog, o.Hung, 10_000_000},
		{"watches", o.Watches, 0, 10_000_000},
		{"nodes", o.Nodes, 1, maxNodes},
	} {
		if limit.value < limit.low || limit.value > limit.high {
			return o, fmt.Errorf("--%w", apperr.Invalid(limit.name, "must be from %d to %d", limit.low, limit.high))
		}
	}
	if o.Backlog > 0 && o.Hung == 0 {
		return o, fmt.Errorf("--%w", apperr.Invalid("backlog", "needs --hung: it waits for the endpoints that hang"))
	}
	if o.Nodes > 1 && !database.IsPostgres(o.DB) {
		return o, fmt.Errorf("--%w",
			apperr.Invalid("nodes", "needs a postgres:// URL as --db: a SQLite file has one server"))
	}
	if o.Nodes > o.Publishers {
		return o, fmt.Errorf("--%w",
			apperr.Invalid("publishers", "must be at least --nodes, or a node would get no events"))
	}
	if o.Retention != 0 && (o.Retention < minRetention || o.Retention > maxRetention) {
		return o, fmt.Errorf("--%w",
			apperr.Invalid("retention", "must be from %s to %s, since the load runs that long before it is measured",
				minRetention, maxRetention))
	}
	if o.Delay < 0 || o.Delay > maxDelay {
		return o, fmt.Errorf("--%w", apperr.Invalid("delay", "must be from 0s to %s", maxDelay))
	}
	if o.HTTPS && (runtime.GOOS == "darwin" || runtime.GOOS == "windows") {
		return o, fmt.Errorf("--%w", apperr.Invalid("https",
			"needs a system such as Linux, where SSL_CERT_FILE can make the servers trust the hosts"))
	}
	o.Outbox, o.OutboxDB = o.Outbox || o.OutboxDB != "", cmp.Or(o.OutboxDB, o.DB)
	if o.Outbox && !database.IsPostgres(o.OutboxDB) {
		return o, fmt.Errorf("--%w", apperr.Invalid("outbox", "needs a postgres:// URL as --db or --outbox-db"))
	}
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	if o.Program == "" {
		o.Program, err = os.Executable()
	}
	return o, err
}
