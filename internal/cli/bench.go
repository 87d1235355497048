package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/tool/bench"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var benchDefaults = map[string]string{
	"events": strconv.Itoa(bench.DefaultEvents), "publishers": strconv.Itoa(bench.DefaultPublishers),
	"tenants": strconv.Itoa(bench.DefaultTenants),
}

// benchCommand has a --db of its own, which does not read CHASQUI_DB. Otherwise a benchmark that is run in a server's
// shell would put its load on the database in use.
type benchCommand struct {
	DB         string `placeholder:"DB" help:"A postgres:// URL, or a path on the disk to measure; the temporary directory by default. What it holds is left alone."`
	Events     int    `default:"${events}" help:"Events to publish, and as many to receive."`
	Publishers int    `default:"${publishers}" help:"Connections, each with one request at a time."`
	Tenants    int    `default:"${tenants}" help:"Tenants, each with an endpoint and a source."`
	Rate       int    `placeholder:"N" help:"Events a second; by default as fast as they are accepted."`
	Payments   bool   `help:"Make each event name a payment, and each published one a snapshot."`
	Hung       int    `placeholder:"N" help:"Further tenants whose endpoints never answer."`
	Backlog    int    `placeholder:"N" help:"Events that wait for the hung endpoints, in all; one each by default."`
	Watches    int    `placeholder:"N" help:"Payments that stay open and are looked up throughout."`
	Nodes      int    `default:"1" help:"Servers on one PostgreSQL database, with the publishers spread over them."`
	Outbox     bool   `help:"Send as many events again through an outbox, one row a transaction."`
	OutboxDB   string `placeholder:"URL" help:"A postgres:// URL for the outbox, if not --db. It implies --outbox, and what it holds is left alone."`

	HTTPS  bool             `name:"https" help:"Give each tenant's endpoint an HTTPS host of its own."`
	Delay  webhook.Duration `placeholder:"DURATION" help:"How long each endpoint takes to answer."`
	HangUp bool             `help:"Make endpoints close the connection after each answer."`

	Retention     webhook.Duration `placeholder:"DURATION" help:"Measure a steady state, in which events are removed after this long."`
	EncryptEvents bool             `help:"Run the servers with --encrypt-events."`
	jsonFlag
}

func (c *benchCommand) Run(ctx context.Context, streams Streams) error {
	report, err := bench.Run(ctx, bench.Options{
		DB: c.DB, Progress: streams.Err, Events: c.Events, Publishers: c.Publishers, Tenants: c.Tenants,
		Rate: c.Rate, Payments: c.Payments, Hung: c.Hung, Backlog: c.Backlog, Watches: c.Watches, Nodes: c.Nodes,
		Retention: c.Retention, Outbox: c.Outbox, OutboxDB: c.OutboxDB, EncryptEvents: c.EncryptEvents,
		HTTPS: c.HTTPS, Delay: c.Delay, HangUp: c.HangUp,
	})
	if err != nil {
		return err
	}
	if err := c.printer(streams).report(report); err != nil {
		return err
	}
	if lost := report.Publish.Lost + report.Receive.Lost + report.Outbox.Lost; lost > 0 {
		return fmt.Errorf("%s never arrived", count(lost, "accepted event"))
	}
	return nil
}
