package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/lib/terminal"
	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// An export tries each page up to exportTries times, and doubles its wait after each try. That rides out about a minute
// in which the server is away.
const (
	exportTries     = 10
	firstExportWait = 100 * time.Millisecond
	mostExportWait  = time.Minute
)

type exportFormat string

const (
	csvFormat   exportFormat = "csv"
	linesFormat exportFormat = "jsonl"
)

// spanFlags choose a part of a log.
type spanFlags struct {
	Since moment `placeholder:"TIME" help:"From then on: 2d, 2026-01-31 or an RFC 3339 time."`
	Until moment `placeholder:"TIME" help:"Only before then."`
}

func (f spanFlags) of(tenant string) query {
	return query{"tenant": tenant, "since": f.Since.parameter(), "until": f.Until.parameter()}
}

// listFlags are those of a list that can also be exported.
type listFlags struct {
	Format *exportFormat `enum:"csv,jsonl" placeholder:"FORMAT" help:"Export as csv or as jsonl, which is JSON Lines."`
	Limit  *uint         `placeholder:"N" help:"The most to list; 0 for all. By default 50, or all with --format."`
	After  string        `placeholder:"CURSOR" help:"Go on where an earlier list ended."`
}

// showOrExport prints a list as a table or, with --format, exports it with the given columns.
func showOrExport[T any](
	ctx context.Context, s *session, path string, filter query, f listFlags, shown, columns table[T],
) error {
	paging := pagingFlags{Limit: webhook.ZeroIfNull(f.Limit), After: f.After}
	if f.Format != nil {
		return export[T]{path, filter, paging, *f.Format, columns}.run(ctx, s)
	}
	if f.Limit == nil {
		paging.Limit = webhook.DefaultLimit
	}
	return showList(ctx, s, path, filter, paging, shown)
}

// export writes a list as it reads it, so it holds one page however long the list is.
type export[T any] struct {
	path    string
	filter  query
	paging  pagingFlags
	format  exportFormat
	columns table[T] // of CSV
}

func (e export[T]) run(ctx context.Context, s *session) error {
	if s.json && e.format == csvFormat {
		return errors.New("choose either --format csv or --json")
	}
	read := pageReader[T](func(after string, size uint) (webhook.Page[T], error) { return e.read(ctx, s, after, size) })
	progress, first, written := s.progress(), e.paging.After == "", 0
	return writePages(s.printer, read.pages(e.paging), func(w io.Writer, items []T) error {
		err := e.write(w, items, first)
		first, written = false, written+len(items)
		progress("%s so far.", count(written, "row"))
		return err
	})
}

// read asks again for a page while the server is busy or away.
func (e export[T]) read(ctx context.Context, s *session, after string, size uint) (webhook.Page[T], error) {
	for try, wait := 1, firstExportWait; ; try, wait = try+1, wait*2 {
		page, err := pagesAt[T](ctx, s, e.path, e.filter)(after, size)
		// JSON from some other server has no data and no cursor. It would pass for the last page, and the export would
		// seem complete.
		if err == nil && page.Data == nil {
			return page, errors.New("the answer is not Chasqui's; check the URL")
		}
		if !temporary(err) || statusOf(err) == http.StatusInternalServerError || try == exportTries ||
			ctx.Err() != nil {
			return page, err
		}
		if try == 1 {
			s.remark("Waiting for the server: %v", err)
		}
		refusal, _ := errors.AsType[*client.Error](err)
		select {
		case <-ctx.Done():
			return page, errors.New("interrupted while waiting for the server")
		case <-time.After(min(max(wait, webhook.ZeroIfNull(refusal).RetryAfter), mostExportWait)):
		}
	}
}

// write leaves the header out of all but the list's first page, so that an export with --after can be appended.
func (e export[T]) write(w io.Writer, items []T, first bool) error {
	if e.format == linesFormat {
		return listOf(items).writeLines(w)
	}
	return e.columns.writeCSV(w, items, first)
}

func (tb table[T]) writeCSV(w io.Writer, items []T, withHeader bool) error {
	rows := onlyIf(withHeader, [][]string{tb.header})
	for _, item := range items {
		cells := tb.cells(item)
		for i, cell := range cells {
			cells[i] = terminal.Safe(cell)
		}
		rows = append(rows, cells)
	}
	return sheet.Write(w, rows)
}

type attemptsCommand struct {
	connectionFlags
	Export attemptsExportCommand `cmd:"" help:"Write attempts as CSV or JSON Lines, by when they began, newest first." example:"chasqui attempts export --tenant acme --since 2026-01-01 --until 2026-02-01"`
}

type attemptsExportCommand struct {
	spanFlags
	Format *exportFormat `enum:"csv,jsonl" placeholder:"FORMAT" help:"csv, which is the default, or jsonl, which --json also gives."`
	After  string        `placeholder:"CURSOR" help:"Go on where an export broke off, without a header."`
}

func (c *attemptsExportCommand) Help() string {
	return "It needs an operator key, and covers all tenants unless --tenant names one."
}

var attemptColumns = table[webhook.LoggedAttempt]{
	header: []string{
		"started_at", "tenant", "event_id", "event_type", "endpoint_id", "number", "trigger", "url", "duration_ms",
		"status_code", "error", "location", "response",
	},
	cells: func(a webhook.LoggedAttempt) []string {
		return []string{
			a.StartedAt.String(), a.Tenant, a.EventID, a.EventType, a.EndpointID, strconv.Itoa(a.Number),
			string(a.Trigger), a.URL, strconv.FormatInt(a.DurationMS, 10),
			onlyIf(a.StatusCode != nil, strconv.Itoa(webhook.ZeroIfNull(a.StatusCode))), webhook.ZeroIfNull(a.Error),
			a.Location, a.Response,
		}
	},
}

func (c *attemptsExportCommand) Run(ctx context.Context, s *session) error {
	format := cmp.Or(webhook.ZeroIfNull(c.Format), onlyIf(s.json, linesFormat), csvFormat)
	return export[webhook.LoggedAttempt]{
		"/v1/attempts", c.of(s.tenant), pagingFlags{After: c.After}, format, attemptColumns,
	}.run(ctx, s)
}
