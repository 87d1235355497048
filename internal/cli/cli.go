// Package cli is the command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/chasqui-hooks/chasqui/internal/lib/terminal"
	"github.com/chasqui-hooks/chasqui/internal/lib/version"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	// OwnsProcess is set if nothing else runs in the process, so that a command may tune Go's runtime to its work.
	OwnsProcess bool
}

// The exit codes other than success.
const (
	exitFailure    = 1
	exitUsage      = 2
	exitUnfinished = 3
)

// comparingCommand is a command whose exit code 1 means "there are differences". Its failures need another code, or a
// script could not tell a difference from an outage.
type comparingCommand interface{ failureCode() int }

// negativeResult is the error of a command that did all its work and found differences. It exits with 1 even from a
// comparingCommand.
type negativeResult struct{ error }

type commands struct {
	Serve   serveCommand   `cmd:"" group:"server" help:"Run the server." example:"chasqui serve --db /var/lib/chasqui/chasqui.db --listen :8787"`
	Keys    keysCommand    `cmd:"" group:"server" help:"Create, list and revoke keys, directly in the database."`
	DB      dbCommand      `cmd:"" group:"server" help:"Back up, upgrade or move the database, or change its master key."`
	Outbox  outboxCommand  `cmd:"" group:"server" help:"Set up the table through which an application publishes in its own transactions."`
	Version versionCommand `cmd:"" group:"server" help:"Print the version and the commit." example:"chasqui version"`

	Status      statusCommand      `cmd:"" group:"client" help:"List every problem that needs a person, with its remedy. It exits 0 if there is none, 1 if there are any, and 3 if it could not finish." example:"chasqui status"`
	Endpoints   endpointsCommand   `cmd:"" group:"client" help:"Manage the URLs that webhooks go to."`
	Publish     publishCommand     `cmd:"" group:"client" help:"Publish one event, or many as JSON Lines." example:"chasqui publish events.jsonl --tenant acme"`
	Events      eventsCommand      `cmd:"" group:"client" help:"Find events, read their attempts and send them again."`
	Attempts    attemptsCommand    `cmd:"" group:"client" help:"Export the log of attempts."`
	Recover     recoverCommand     `cmd:"" group:"client" help:"Send an endpoint, or every one, all that it missed, under the same ids." example:"chasqui recover shop --since 2d --dry-run"`
	Hold        holdCommand        `cmd:"" group:"client" help:"Stop all deliveries of the key's environment, or let them go on." example:"chasqui hold --reason bad-deploy"`
	Retract     retractCommand     `cmd:"" group:"client" help:"Take wrong events back for good, and list who has them." example:"chasqui retract --since 2h --type payment.approved --dry-run"`
	Retractions retractionsCommand `cmd:"" group:"client" help:"List retractions, and the merchants who must be told."`
	Payments    paymentsCommand    `cmd:"" group:"client" help:"List payments, and read their real state."`
	Orders      ordersCommand      `cmd:"" group:"client" help:"Put and read orders, or compare your books with all sources at month end."`
	Sources     sourcesCommand     `cmd:"" group:"client" help:"Manage the providers whose webhooks come in."`
	Watches     watchesCommand     `cmd:"" group:"client" help:"Follow payments at their provider."`
	Reconcile   reconcileCommand   `cmd:"" group:"client" help:"See how reconciliation is going, run it now, or compare your orders with a provider."`
	Formats     formatsCommand     `cmd:"" group:"client" help:"Manage how webhooks are written and signed."`
	EventTypes  eventTypesCommand  `cmd:"" group:"client" help:"Manage the catalogue of the types that merchants can ask for."`
	Tenants     tenantsCommand     `cmd:"" group:"client" help:"List merchants, and keep the names and metadata that notices carry."`
	Usage       usageCommand       `cmd:"" group:"client" help:"List each tenant's events and deliveries by day, for billing." example:"chasqui usage --month 2027-01 --totals --csv"`
	Audit       auditCommand       `cmd:"" group:"client" help:"List or export who did what, newest first." example:"chasqui audit --limit 20"`

	Demo   demoCommand   `cmd:"" group:"tool" help:"Play a short story of outages and lost webhooks, on a real server. It leaves no files." example:"chasqui demo --serve"`
	Listen listenCommand `cmd:"" group:"tool" help:"Receive webhooks and print them, for development." example:"chasqui listen --secret \"$SECRET\" --fail 2"`
	Sample sampleCommand `cmd:"" group:"tool" help:"List the stories of an order or a payment, or print or send one as signed webhooks." example:"chasqui sample order-paid --to http://localhost:8080/webhooks --secret \"$SECRET\" --reference order-1"`
	Check  checkCommand  `cmd:"" group:"tool" help:"Try a receiver, and report each of its duties as met or not." example:"chasqui check http://localhost:8080/webhooks --secret \"$SECRET\""`
	Bench  benchCommand  `cmd:"" group:"tool" help:"Measure sending and receiving on this machine, with a server of its own." example:"chasqui bench --events 20000 --hung 100"`
}

// Run runs one command and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	if len(args) == 0 || args[0] == "help" {
		args = slices.Concat(args[min(1, len(args)):], []string{"--help"})
	}
	helped := false
	parser := newParser(kong.Writers(streams.Out, streams.Err), kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(streams))
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err == nil {
		err = refuseEmptyValues(command)
	}
	if err != nil {
		writeError(streams.Err, err)
		fmt.Fprintf(streams.Err, "Run `%s --help` for its usage.\n", commandOf(parser, command, err))
		return exitUsage
	}
	if err := command.Run(); err != nil {
		writeError(streams.Err, inTermsOfFlags(err, command.Flags()))
		return exitCodeOf(command, err)
	}
	return 0
}

func exitCodeOf(command *kong.Context, err error) int {
	_, finished := errors.AsType[negativeResult](err)
	if comparing, ok := reflect.TypeAssert[comparingCommand](command.Selected().Target.Addr()); ok && !finished {
		return comparing.failureCode()
	}
	return exitFailure
}

// refuseEmptyValues refuses a flag or an argument that is given as "". That is usually a script's unset variable, and
// it would otherwise mean every endpoint, an operator's key or no verification. A flag that may be empty is a pointer.
// The flags of serve are exempt.
func refuseEmptyValues(command *kong.Context) error {
	for _, step := range command.Path {
		value := step.Positional
		if step.Flag != nil && command.Selected().Name != "serve" {
			value = step.Flag.Value
		}
		if value != nil && isEmptyValue(value.Target) {
			return fmt.Errorf("%s is empty", value.ShortSummary())
		}
	}
	return nil
}

// isEmptyValue also finds "" given to a list whose flag is not split at commas, which makes that its one item.
func isEmptyValue(given reflect.Value) bool {
	if given.Kind() == reflect.Slice {
		return given.Len() == 0 || given.Len() == 1 && isEmptyValue(given.Index(0))
	}
	return given.Kind() == reflect.String && given.Len() == 0
}

// commandOf returns as much of the command's name as was understood, such as "chasqui events", for the hint about
// --help.
func commandOf(parser *kong.Kong, command *kong.Context, err error) string {
	if failure, ok := errors.AsType[*kong.ParseError](err); ok {
		command = failure.Context
	}
	if command == nil || command.Selected() == nil {
		return parser.Model.Name
	}
	return command.Selected().FullPath()
}

// writeError prints each of several joined errors on its own line. Any other line break is escaped, so that text from a
// server or a file cannot pass for a line of the command's own.
func writeError(w io.Writer, err error) {
	fmt.Fprintln(w, "chasqui:", strings.Join(linesOf(err), "\n"))
}

func linesOf(err error) (lines []string) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []string{terminal.Safe(err.Error())}
	}
	for _, part := range joined.Unwrap() {
		lines = append(lines, linesOf(part)...)
	}
	return lines
}

type versionCommand struct{ jsonFlag }

func (c *versionCommand) Run(streams Streams) error {
	build := struct {
		Version string `json:"version"`
		Commit  string `json:"commit"`
	}{version.Number(), version.Commit()}
	return c.printer(streams).show(build, func(t *text) {
		if build.Commit == "" {
			t.line("chasqui %s", build.Version)
		} else {
			t.line("chasqui %s (commit %s)", build.Version, build.Commit)
		}
	})
}
