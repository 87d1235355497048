package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"github.com/mattn/go-isatty"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/version"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	minBody, maxBody = 1 << 10, 64 << 20
	minRetention     = webhook.Duration(time.Second)
)

// bodySize is the limit for a request's body, written as in 4MiB.
type bodySize int64

func (b *bodySize) UnmarshalText(given []byte) error {
	size, err := humanize.ParseBytes(string(given))
	if err != nil || size < minBody || size > maxBody {
		return errors.New("must be a size from 1KiB to 64MiB")
	}
	*b = bodySize(size)
	return nil
}

type serveCommand struct {
	Listen string `default:"127.0.0.1:8787" help:"Address of the API, the inbox and the console."`
	databaseFlag
	Outbox       string             `placeholder:"URL" help:"Publish the rows of the table chasqui_outbox in this PostgreSQL database, which is your application's."`
	Schedule     []webhook.Duration `default:"30s,2m,10m,1h,6h,24h" help:"Gaps from the end of one attempt to the next, each with ±10 % jitter."`
	Timeout      webhook.Duration   `default:"15s" help:"Time for a whole attempt."`
	AllowNetwork []netip.Prefix     `placeholder:"CIDR" help:"Ranges that may be called although they are not public."`
	TrustTenants bool               `help:"Let URLs set with a tenant key use --allow-network too."`
	egressFlag
	MaxBody        bodySize         `default:"4MiB" help:"A larger request gets 413."`
	TenantRate     int              `default:"1000" help:"Requests a second that a tenant's keys and portal sessions can make on this node, and twice as many at once; 0 for no limit."`
	Retention      webhook.Duration `default:"30d" help:"How long finished events and watches stay."`
	StateRetention webhook.Duration `placeholder:"DURATION" help:"Remove a state that has not changed for this long. By default states stay."`
	EncryptEvents  bool             `help:"Encrypt the payloads, states and receivers' answers that are stored from now on."`
	FailingAfter   webhook.Duration `default:"15m" help:"How long an endpoint's attempts, a source's catch-up or all of its lookups must fail before the operator is told."`
	Hold           bool             `help:"Hold the deliveries of both environments before any attempt, as after a restore. Give it once: the hold stays until it is lifted, and every start with this flag places it again."`
	PublicURL      string           `placeholder:"URL" help:"The origin at which others reach this server, for sources' URLs, portal links and secure cookies."`
	httpsFlags
	alertFlags
	brandFlags
	MetricsListen string           `placeholder:"ADDRESS" help:"Serve Prometheus metrics at /metrics on this address."`
	Drain         webhook.Duration `placeholder:"DURATION" help:"After SIGTERM, fail /readyz for this long while requests are still served. A second signal stops at once."`
	LogFormat     string           `default:"text" enum:"text,json" help:"text or json."`
	LogLevel      slog.Level       `default:"info" help:"debug, info, warn or error."`
}

func (c *serveCommand) Help() string {
	return `Secrets are encrypted under CHASQUI_MASTER_KEY (32 bytes in base64), or the key in the file that CHASQUI_MASTER_KEY_FILE names. Without either, SQLite uses a key file beside the database. To change the key, see ` + "`chasqui db rekey --help`."
}

func (c *serveCommand) config(streams Streams) (server.Config, error) {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(streams.Err, options)
	if c.LogFormat == "json" {
		handler = slog.NewJSONHandler(streams.Err, options)
	}
	config := server.Config{
		Listen: c.Listen, MetricsListen: c.MetricsListen, Outbox: c.Outbox, Hold: c.Hold,
		DB: c.DB, EncryptEvents: c.EncryptEvents, Schedule: c.Schedule, Timeout: c.Timeout,
		Policy:  outbound.AddressPolicy{Allowed: c.AllowNetwork, TrustTenants: c.TrustTenants},
		MaxBody: int64(c.MaxBody), TenantRate: c.TenantRate, Retention: c.Retention.Std(),
		StateRetention: c.StateRetention.Std(), FailingAfter: c.FailingAfter.Std(), Log: slog.New(handler),
	}
	var err error
	switch {
	case c.Retention < minRetention:
		err = apperr.Invalid("retention", "must be at least %s", minRetention)
	case c.StateRetention != 0 && c.StateRetention < minRetention:
		err = apperr.Invalid("state-retention", "must be at least %s", minRetention)
	case c.FailingAfter <= 0:
		err = apperr.Invalid("failing-after", "must be more than 0s")
	case c.TenantRate < 0:
		err = apperr.Invalid("tenant-rate", "must not be negative; 0 is no limit")
	case c.Drain < 0:
		err = apperr.Invalid("drain", "must not be negative")
	case c.PublicURL != "":
		config.PublicURL, err = publicURL(c.PublicURL)
	}
	if err := cmp.Or(err, c.applyEgress(&config.Policy), c.applyBrand(&config), config.Schedule.Validate(),
		webhook.CheckTimeout(c.Timeout), c.applyAlerts(&config), c.applyHTTPS(&config)); err != nil {
		return config, fmt.Errorf("--%w", err)
	}
	config.MasterKeys, err = vault.KeysFromEnvironment()
	return config, err
}

func publicURL(given string) (string, error) {
	parsed, err := webhook.ParseURL("public-url", given)
	if err != nil {
		return "", err
	}
	if parsed.User != nil || parsed.RawQuery != "" || parsed.ForceQuery {
		return "", apperr.Invalid("public-url",
			"cannot have a user, a password or a query, since it goes into merchants' links")
	}
	if parsed.Path != "" && parsed.Path != "/" {
		return "", apperr.Invalid("public-url",
			"cannot have a path, since the pages are at /console/ of their origin; "+
				"give Chasqui a host of its own, such as https://hooks.example.com")
	}
	return strings.TrimSuffix(parsed.String(), "/"), nil
}

func (c *serveCommand) Run(ctx context.Context, command *kong.Context, streams Streams) error {
	config, err := c.config(streams)
	if err != nil {
		return err
	}
	warnOfMistypedVariables(command.Flags(), config.Log)
	defer outliveTerminal(config.Log)()
	server.PaceCollector()
	node, err := server.Start(ctx, config)
	if err != nil {
		return err
	}
	if err := offerFirstKey(ctx, node.Store, streams.Out, config.Log); err != nil {
		return errors.Join(err, node.Stop())
	}
	config.Log.Info("listening", "url", node.URL, "version", version.Number())

	<-ctx.Done()
	if c.Drain > 0 {
		node.Drain()
		config.Log.Info("draining: /readyz fails and requests are still served", "for", c.Drain.String())
		time.Sleep(c.Drain.Std())
	}
	config.Log.Info("stopping once the attempts in flight have finished")
	return node.Stop()
}

type egressFlag struct {
	// The URL is read as a string and parsed later, because the flag parser's own errors would print it with its
	// password.
	EgressProxy string `placeholder:"URL" help:"Make every delivery, token request and lookup through this proxy: http://[USER:PASSWORD@]HOST:PORT for CONNECT, or socks5://…. HTTP_PROXY is ignored."`
}

func (f egressFlag) applyEgress(policy *outbound.AddressPolicy) (err error) {
	if f.EgressProxy == "" {
		return nil
	}
	if policy.Proxy, err = outbound.ParseProxy(f.EgressProxy); err != nil {
		return apperr.Invalid("egress-proxy", "%s", err)
	}
	return nil
}

// outliveTerminal catches SIGHUP and SIGPIPE, either of which would end the server at once and without a message. They
// come when a terminal is closed, a tool rotates the logs, or the reader of the log has gone.
func outliveTerminal(log *slog.Logger) (stop func()) {
	hangUps, brokenPipes := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	signal.Notify(brokenPipes, syscall.SIGPIPE) // It is not logged, since writing to the log would raise it again.
	go func() {
		for range hangUps {
			log.Info("SIGHUP is ignored, since there is nothing to reload; SIGTERM stops the server")
		}
	}()
	return func() {
		signal.Stop(brokenPipes)
		signal.Stop(hangUps)
		close(hangUps)
	}
}

// offerFirstKey creates and prints an operator key for a database that has never had one, but only if the output is a
// terminal. Any other output is a log, which is kept and is read by people who must not have an operator's rights.
func offerFirstKey(ctx context.Context, s *store.Store, out io.Writer, log *slog.Logger) error {
	if hasKey, err := s.HasHadKey(ctx); err != nil || hasKey {
		return err
	}
	if file, ok := out.(*os.File); !ok || !isatty.IsTerminal(file.Fd()) {
		log.Warn("this database has no key yet; make one with `chasqui keys create --env test` or `--env live`, " +
			"with the same --db or CHASQUI_DB")
		return nil
	}
	act := store.Action{Actor: commandLine, Tenant: webhook.Tenant{Env: webhook.Test}}
	key, err := s.CreateFirstKey(ctx, act, webhook.NewKey{Name: "first key"})
	if err == nil && key != nil {
		fmt.Fprintf(out, "This database had no key. Here is an operator key for the test environment, "+
			"shown only once:\n\n  %s\n\n", key.Token)
	}
	return err
}
