package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const retractionsPath = "/v1/retractions"

type retractCommand struct {
	Since     moment   `required:"" placeholder:"TIME" help:"Events accepted since then: 2h, 2026-01-31 or an RFC 3339 time."`
	Until     moment   `placeholder:"TIME" help:"And before then."`
	Type      string   `placeholder:"TYPE" help:"Only events of exactly this type."`
	IDs       []string `name:"ids" placeholder:"ID" help:"Only the events with these ids."`
	Reason    string   `placeholder:"TEXT" help:"Why, for the audit log. Only a dry run can go without."`
	DryRun    bool     `help:"Count the events and change nothing."`
	MaxEvents int      `placeholder:"N" help:"Refuse if more events match. It is needed for more than 10,000, and for events older than a day."`
	CSV       bool     `name:"csv" help:"Write who has the events as CSV, and all else to standard error."`
	connectionFlags
}

func (c *retractCommand) Help() string {
	return "It cannot be undone, so count first with --dry-run. It needs an operator key, and covers all tenants " +
		"unless --tenant names one. The command follows the retraction to its end; the server goes on without it."
}

func (c *retractCommand) Validate() error {
	return onlyIf(c.CSV && (c.DryRun || c.JSON), errors.New("--csv goes with neither --dry-run nor --json"))
}

func (c *retractCommand) Run(ctx context.Context, s *session) error {
	key, err := get[webhook.Key](ctx, s, "/v1/key", nil)
	if err != nil {
		return err
	}
	retraction, err := call[webhook.Retraction](ctx, s, http.MethodPost, "/v1/retract", webhook.RetractionRequest{
		Since: c.Since.Time, Until: c.Until.Time, Type: webhook.NullIfZero(c.Type), Tenant: webhook.NullIfZero(s.tenant),
		IDs: c.IDs, Reason: c.Reason, DryRun: c.DryRun, MaxEvents: c.MaxEvents,
	})
	if !c.DryRun && mayHaveArrived(err) {
		return fmt.Errorf("%w; the retraction may have begun, which `chasqui retractions list` shows", err)
	} else if err != nil {
		return err
	}
	s.warnOfRetention(retraction.RetainedSince)
	if c.DryRun {
		return s.show(retraction, func(t *text) { writeRetractionCount(t, key.Environment, retraction) })
	}
	if retraction, err = followRetraction(ctx, s, retraction.ID); err != nil {
		return err
	}
	outcome := fmt.Sprintf("Retracted %s of %s in %s, as %s. States restored: %d. Resources left without a state: %d.",
		count(retraction.Retracted, "event"), count(retraction.Tenants, "tenant"), key.Environment, retraction.ID,
		retraction.StatesRestored, retraction.StatesRemoved)
	if c.CSV {
		s.remark("%s", outcome)
		return exportRecipients(ctx, s, retraction.ID, "")
	}
	return s.show(retraction, func(t *text) {
		t.line("%s", outcome)
		t.line("Tell the merchants who have them: `chasqui retractions recipients %s` lists those.", retraction.ID)
	})
}

// writeRetractionCount names the environment and the time in UTC, since a wrong key or time zone gives a wrong count.
func writeRetractionCount(t *text, env webhook.Environment, r webhook.Retraction) {
	if r.Events == 0 {
		t.line("Nothing matches in %s since %s, and it is now %s. Only published events can be retracted, and each "+
			"only once.", env, r.Since, r.CreatedAt)
		return
	}
	t.line("Would retract %s of %s in %s, the oldest accepted at %s. Nothing was changed.", count(r.Events, "event"),
		count(r.Tenants, "tenant"), env, r.OldestAt)
	table[webhook.TypeCount]{
		header: []string{"TYPE", "EVENTS"},
		cells:  func(c webhook.TypeCount) []string { return []string{c.Type, strconv.Itoa(c.Events)} },
	}.write(t, r.Types)
	// A --since such as 2h moves on while the operator reads this, and would then miss the first wrong events.
	t.line("To retract these and no more, give --since %s and --max-events %d, without --dry-run.", r.Since, r.Events)
}

// followRetraction shows a retraction's progress until it is done, since its recipients are incomplete before that.
func followRetraction(ctx context.Context, s *session, id string) (webhook.Retraction, error) {
	for progress := s.progress(); ; {
		r, err := get[webhook.Retraction](ctx, s, retractionsPath+"/"+url.PathEscape(id), nil)
		if err == nil && r.Done {
			remarkOnRecipients(s, r)
			return r, nil
		}
		if err == nil {
			waitFor(ctx, pollGap)
		}
		if ctx.Err() != nil {
			return r, fmt.Errorf("interrupted; the retraction goes on in the server, and "+
				"`chasqui retractions recipients %s` waits for it and lists who has its events", id)
		} else if err != nil {
			return r, fmt.Errorf("the retraction %s cannot be followed: %w", id, err)
		}
		progress("Retracted %d of %s.", r.Retracted, count(r.Events, "event"))
	}
}

// remarkOnRecipients says what the list of a finished retraction's recipients cannot show.
func remarkOnRecipients(s *session, r webhook.Retraction) {
	if r.InFlight > 0 {
		s.remark("Still in flight, and so perhaps received: %s.", count(r.InFlight, "attempt"))
	}
	// When two operators retract at once, one gets a short or empty list, and must not think that nobody has the events.
	if others := r.Events - r.Retracted; others > 0 {
		s.remark("Its recipients leave out %s that another retraction took, or that were removed meanwhile. "+
			"Read those of the others in `chasqui retractions list` too.", count(others, "event"))
	}
}

func exportRecipients(ctx context.Context, s *session, id, after string) error {
	return export[webhook.Recipient]{
		path: retractionsPath + "/" + url.PathEscape(id) + "/recipients", paging: pagingFlags{After: after},
		format:  cmp.Or(onlyIf(s.json, linesFormat), csvFormat),
		columns: table[webhook.Recipient]{header: webhook.RecipientColumns, cells: webhook.Recipient.Cells},
	}.run(ctx, s)
}

type retractionsCommand struct {
	connectionFlags
	List       retractionsListCommand       `cmd:"" help:"List retractions with their progress, newest first." example:"chasqui retractions list"`
	Recipients retractionsRecipientsCommand `cmd:"" help:"Write who has a retraction's events, or may have them, as CSV." example:"chasqui retractions recipients ret_01"`
}

type retractionsListCommand struct{ pagingFlags }

func (c *retractionsListCommand) Run(ctx context.Context, s *session) error {
	return showList(ctx, s, retractionsPath, nil, c.pagingFlags, table[webhook.Retraction]{
		header: []string{"ID", "CREATED", "RETRACTED", "TENANTS", "REASON"},
		cells: func(r webhook.Retraction) []string {
			return []string{
				r.ID, r.CreatedAt.String(), strconv.Itoa(r.Retracted) + onlyIf(!r.Done, " of "+strconv.Itoa(r.Events)),
				strconv.Itoa(r.Tenants), excerpt(r.Reason),
			}
		},
		empty: "Nothing has been retracted.",
	})
}

type retractionsRecipientsCommand struct {
	Retraction string `arg:"" help:"The retraction's id."`
	After      string `placeholder:"CURSOR" help:"Go on where an export broke off, without a header."`
}

func (c *retractionsRecipientsCommand) Run(ctx context.Context, s *session) error {
	if _, err := followRetraction(ctx, s, c.Retraction); err != nil {
		return err
	}
	return exportRecipients(ctx, s, c.Retraction, c.After)
}
