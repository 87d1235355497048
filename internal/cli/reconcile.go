package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type reconcileCommand struct {
	connectionFlags
	Status reconcileStatusCommand `cmd:"" help:"Show whether each provider answers, what is open, for how long, and which changes only a lookup found." example:"chasqui reconcile status stripe-acme"`
	Start  reconcileRunCommand    `cmd:"" name:"run" help:"Catch up with a provider, and look up each open payment now." example:"chasqui reconcile run stripe-acme"`
	Diff   reconcileDiffCommand   `cmd:"" help:"Compare a file of your orders with the provider, and list the rows that differ or are unknown." example:"chasqui reconcile diff stripe-acme --file orders.csv --id-column payment --state-column state --map PAGADO=paid"`
}

type reconcileStatusCommand struct {
	Source string `arg:"" optional:"" help:"A source's id, to see its payments too."`
	Check  bool   `help:"Exit 1 if a problem keeps a source's payments from the application."`
}

var reconciliationTable = table[webhook.Source]{
	header: []string{
		"SOURCE", "TENANT", "OPEN", "OLDEST SINCE", "SILENT CHANGES", "LAST CATCH-UP", "HEALTH", "LAST GAP",
		"CURRENT ERROR",
	},
	cells: func(s webhook.Source) []string {
		r := webhook.ZeroIfNull(s.Reconciliation)
		return []string{s.ID, s.Tenant, strconv.Itoa(r.OpenPayments), relative(r.OldestOpenSince),
			strconv.Itoa(r.SilentChanges), onlyIf(r.CatchesUp, cmp.Or(relative(r.LastRunAt), "never")),
			conditionOf(s), relative(r.LastGapAt), currentErrorOf(s)}
	},
	empty: "No source reconciles. `chasqui sources update --reconcile-token` turns that on.",
}

func (c *reconcileStatusCommand) Run(ctx context.Context, s *session) error {
	if c.Source != "" {
		return c.showOne(ctx, s)
	}
	sources, err := list[webhook.Source](ctx, s, s.listPath("sources"), nil, everything)
	if err != nil {
		return err
	}
	problems, err := s.problems(ctx, "")
	if err != nil {
		return err
	}
	states := slices.DeleteFunc(sources.Data, func(s webhook.Source) bool { return conditionOf(s) == "" })
	err = s.show(listOf(states), func(t *text) { reconciliationTable.write(t, states) })
	failures := []error{c.check(states...)}
	for _, p := range problems {
		// A source that has been deleted is in no list.
		isDeleted := p.Kind == webhook.ProblemSourceMissing || p.Kind == webhook.ProblemPaymentsAbandoned
		if c.Check && isDeleted && cmp.Or(s.tenant, p.Tenant) == p.Tenant {
			failures = append(failures, fmt.Errorf("%s: %s", subjectOf(p), p.Message))
		}
	}
	return cmp.Or(err, errors.Join(failures...))
}

// check returns an error that names each source that is failing or blocked, if --check asks for that.
func (c *reconcileStatusCommand) check(sources ...webhook.Source) error {
	var failing []error
	for _, source := range sources {
		if problems := source.Health.AllProblems(); c.Check && len(problems) > 0 {
			failing = append(failing, fmt.Errorf("the source %s is %s: %s (%s; `chasqui status` has the remedy)",
				source.ID, healthOfSource(source), problems[0].Message, countByKind(problems)))
		}
	}
	return errors.Join(failing...)
}

func (c *reconcileStatusCommand) showOne(ctx context.Context, s *session) error {
	path, err := sourceArgument{c.Source}.path(ctx, s)
	if err != nil {
		return err
	}
	var status struct {
		webhook.Source
		Open    webhook.Page[webhook.Watch] `json:"open"`
		Silent  webhook.Page[webhook.Watch] `json:"silent"`
		Failing webhook.Page[webhook.Watch] `json:"failing"`
	}
	if status.Source, err = get[webhook.Source](ctx, s, path, nil); err != nil {
		return err
	}
	newest := pagingFlags{Limit: 10}
	if status.Open, err = list[webhook.Watch](ctx, s, path+"/watches", query{"open": "true"}, newest); err != nil {
		return err
	}
	if status.Silent, err = list[webhook.Watch](ctx, s, path+"/watches", query{"silent": "true"}, newest); err != nil {
		return err
	}
	if status.Failing, err = list[webhook.Watch](ctx, s, path+"/watches", query{"failing": "true"},
		newest); err != nil {
		return err
	}
	err = s.show(status, func(t *text) {
		t.field("Source", status.ID)
		t.field("Tenant", status.Tenant)
		writeReconciliation(t, status.Source)
		c.writeWatches(t, "Open payments", "--open", status.Open)
		c.writeWatches(t, "Payments with a change that only a lookup found", "--silent", status.Silent)
		c.writeWatches(t, "Payments whose last lookup failed", "--failing", status.Failing)
		writeProblemsBelow(t, status.Health.AllProblems())
	})
	return cmp.Or(err, c.check(status.Source))
}

func (c *reconcileStatusCommand) writeWatches(t *text, title, flag string, page webhook.Page[webhook.Watch]) {
	if len(page.Data) > 0 {
		t.line("")
		t.line("%s%s:", title, onlyIf(page.Next != "", " (`chasqui watches list "+c.Source+" "+flag+"` has more)"))
		watchTable.write(t, page.Data)
	}
}

type reconcileRunCommand struct{ sourceArgument }

func (c *reconcileRunCommand) Run(ctx context.Context, s *session) error {
	source, err := callAt[webhook.Source](ctx, s, http.MethodPost, c, "/reconcile", nil)
	if err != nil {
		return err
	}
	r := webhook.ZeroIfNull(source.Reconciliation)
	return s.say(source, "Started %sthe lookup of %s. `chasqui reconcile status %s` has the result.",
		onlyIf(r.CatchesUp, "a catch-up and "), count(r.OpenPayments, "open payment"), source.ID)
}
