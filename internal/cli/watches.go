package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type watchesCommand struct {
	connectionFlags
	List watchesListCommand `cmd:"" help:"List a source's watched payments, newest first." example:"chasqui watches list stripe-acme --open"`
	Show watchesShowCommand `cmd:"" help:"Show what the lookups of one payment have found." example:"chasqui watches show stripe-acme pi_1042"`
	Add  watchesAddCommand  `cmd:"" help:"Look payments up until they are final, and release their waiting events." example:"chasqui watches add stripe-acme --file pending.txt"`
}

var watchTable = table[webhook.Watch]{
	header: []string{"PAYMENT", "STATUS", "OPEN SINCE", "CHECKED", "NEXT LOOKUP", "FOUND BY", "ERROR"},
	cells: func(w webhook.Watch) []string {
		return []string{w.PaymentID, webhook.ZeroIfNull(w.Status), onlyIf(w.Open, relative(&w.Since)), relative(w.CheckedAt),
			relative(w.NextLookupAt), string(w.FoundBy), webhook.ZeroIfNull(w.LastError)}
	},
	empty: "No watches found.",
}

type watchesListCommand struct {
	sourceArgument
	Open   bool `help:"Only payments that are still being looked up."`
	Silent bool `help:"Only payments with a change that no webhook announced."`
	pagingFlags
}

func (c *watchesListCommand) Run(ctx context.Context, s *session) error {
	path, err := c.path(ctx, s)
	if err != nil {
		return err
	}
	return showList(ctx, s, path+"/watches", query{"open": onlyIf(c.Open, "true"), "silent": onlyIf(c.Silent, "true")}, c.pagingFlags, watchTable)
}

type watchesShowCommand struct {
	sourceArgument
	Payment string `arg:"" help:"The provider's id of the payment."`
}

var foundAfter = map[webhook.LookupCause]string{
	webhook.CauseWebhook:     ", found after a webhook",
	webhook.CauseApplication: ", found when a watch was put",
	webhook.CauseCatchUp:     ", found by catch-up",
	webhook.CauseSchedule:    ", found by a scheduled lookup",
}

func (c *watchesShowCommand) Run(ctx context.Context, s *session) error {
	w, err := callAt[webhook.Watch](ctx, s, http.MethodGet, c, "/watches/"+url.PathEscape(c.Payment), nil)
	if err != nil {
		return err
	}
	return s.show(w, func(t *text) {
		t.field("Payment", w.PaymentID)
		t.field("Status", cmp.Or(webhook.ZeroIfNull(w.Status), "not known yet"))
		t.field("Watch", cmp.Or(onlyIf(w.Open, "open"), "closed")+", begun "+when(&w.Since))
		t.field("Last lookup", when(w.CheckedAt))
		t.field("Next lookup", when(w.NextLookupAt))
		t.field("Last change", when(w.ChangedAt)+foundAfter[w.FoundBy])
		t.field("Silent changes", strconv.Itoa(w.SilentChanges))
		t.field("Last error", webhook.ZeroIfNull(w.LastError))
	})
}

type watchesAddCommand struct {
	sourceArgument
	Payments []string `arg:"" optional:"" help:"The provider's ids of the payments."`
	File     string   `placeholder:"FILE" help:"More ids, one a line; - for standard input."`
}

func (c *watchesAddCommand) Run(ctx context.Context, s *session) error {
	ids, err := c.ids(ctx, s)
	if err != nil {
		return err
	}
	path, err := c.path(ctx, s)
	if err != nil {
		return err
	}
	var added webhook.Page[webhook.Watch]
	progress := s.progress()
	for i, id := range ids {
		watch, err := call[webhook.Watch](ctx, s, http.MethodPut, path+"/watches/"+url.PathEscape(id), nil)
		if err != nil {
			return errors.Join(err, fmt.Errorf("stopped at %s, with %d of %d added; it is safe to run the same command again", id, i, len(ids)))
		}
		added.Data = append(added.Data, watch)
		progress("%d of %d added", i+1, len(ids))
	}
	if first := added.Data[0]; !first.Open && first.Status == nil {
		return s.say(added, "Released the waiting events of %s. Nothing is looked up, since %s does not reconcile.", count(len(ids), "payment"), c.Source)
	}
	return s.say(added, "Watching %s. `chasqui watches list %s` has what the lookups find.", count(len(ids), "payment"), c.Source)
}

// ids returns the payments of the arguments and the file, each once, if all are valid.
func (c *watchesAddCommand) ids(ctx context.Context, s *session) (ids []string, err error) {
	seen := map[string]bool{}
	add := func(id string) {
		if !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	for _, id := range c.Payments {
		if err := webhook.CheckPaymentID("a payment's id", id); err != nil {
			return nil, err
		}
		add(id)
	}
	var input []byte
	if c.File != "" {
		if input, err = readInput(ctx, c.File, s.In); err != nil {
			return nil, err
		}
	}
	var faults badLines
	for i, line := range strings.Split(string(input), "\n") {
		if id := strings.TrimSpace(line); id != "" && !faults.full() {
			if err := checkListedID(id); err != nil {
				faults.add(i+1, err)
			}
			add(id)
		}
	}
	if len(ids) == 0 {
		return nil, errors.New("no payment was given; name some, or give a --file with one id a line")
	}
	return ids, faults.err()
}

var roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)

// checkListedID also refuses what a spreadsheet makes of ids, each of which would be looked up in vain for 30 days.
func checkListedID(id string) error {
	foreign := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune(`,;"'`, r) }
	switch {
	case roundedNumber.MatchString(id):
		return fmt.Errorf("%s is a number that a spreadsheet has rounded; export the ids as text", id)
	case strings.ContainsFunc(id, foreign):
		return fmt.Errorf("%.60q is not an id alone; write one a line, without a heading, quotes or other columns", id)
	}
	return webhook.CheckPaymentID("id", id)
}
