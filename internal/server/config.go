package server

import (
	"cmp"
	"crypto/x509"
	"log/slog"
	"net/url"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Defaults of a Config.
const (
	DefaultMaxBody   = 4 << 20
	DefaultRetention = 30 * webhook.Day
)

// Config is how a node runs. Only Listen and DB are required.
type Config struct {
	Listen         string
	MetricsListen  string
	HTTPS          *HTTPS // nil if the node speaks only plain HTTP, at Listen
	PublicURL      string // at which browsers reach the server; by default, as each request shows it
	Brand          console.Brand
	FrameOrigins   []string // of the pages that may show the portal in a frame
	DB             string
	Outbox         string           // the URL of the application's database, if its outbox is to be read
	MasterKeys     vault.MasterKeys // by default, from a file beside a SQLite database
	EncryptEvents  bool
	Schedule       webhook.Schedule
	Timeout        webhook.Duration
	Policy         outbound.AddressPolicy
	MaxBody        int64
	TenantRate     int // requests a second for each tenant's keys and portal sessions; 0 is no limit
	Retention      time.Duration
	StateRetention time.Duration // 0 keeps states for good
	FailingAfter   time.Duration
	Hold           bool     // holds both environments before the first attempt
	AlertURL       *url.URL // of the chat that is told of problems, or nil
	HeartbeatURL   *url.URL // of the monitor that is told that the node works, or nil
	Log            *slog.Logger

	// Now replaces the clock, and Roots the system's certificate authorities.
	Now   func() time.Time
	Roots *x509.CertPool
	// ReadyTimeout is how long the database has to answer before the node counts as not ready.
	ReadyTimeout time.Duration
	// TxTimeout replaces the time that a transaction may last.
	TxTimeout time.Duration
}

func (c Config) withDefaults() Config {
	if c.Schedule == nil {
		c.Schedule = webhook.DefaultSchedule
	}
	c.Timeout = cmp.Or(c.Timeout, webhook.DefaultTimeout)
	c.MaxBody = cmp.Or(c.MaxBody, DefaultMaxBody)
	c.Retention = cmp.Or(c.Retention, DefaultRetention)
	c.ReadyTimeout = cmp.Or(c.ReadyTimeout, readyTimeout)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	return c
}

func (c Config) now() time.Time {
	if c.Now != nil {
		return c.Now()
	}
	return time.Now()
}
