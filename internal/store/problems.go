package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/database"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/micros"
	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// problem is an open problem, with the mishap that an acknowledgement changes.
type problem struct {
	webhook.OpenProblem
	key    mishapKey
	misfit misfitKey // zero unless it is about money that does not fit an order
}

// survey finds the problems of a tenant or an environment. No list of them is stored, so one ends with its cause.
type survey struct {
	*Reader
	env    webhook.Environment
	tenant stamp.Stamp // 0 for the whole environment
	now    time.Time
	found  []problem
	// wasHeld is set if a hold stands, or has been lifted since the cutoff.
	wasHeld bool
}

func (r *Reader) newSurvey(name webhook.Tenant) (*survey, error) {
	clock, err := r.readClock()
	v := &survey{Reader: r, env: name.Env, now: clock.Now}
	if err == nil && name.ID != "" {
		v.tenant, err = r.tenantRef(name)
		v.tenant = cmp.Or(v.tenant, -1) // An unknown tenant must match no row.
	}
	return v, err
}

// cutoff is the time since which something must have been wrong to be a problem, unless it cannot mend itself.
func (v *survey) cutoff() int64 { return v.now.Add(-v.store.options.FailingAfter).UnixMicro() }

// surveyedTenant stands in a query for the survey's tenant, until queryWithin makes it the last argument.
const surveyedTenant = "$tenant"

// queryWithin runs a query that has a condition from within.
func (v *survey) queryWithin(each database.Scanner, query string, args ...any) error {
	if v.tenant != 0 {
		args = append(args, v.tenant)
	}
	return v.Query(each, strings.ReplaceAll(query, surveyedTenant, fmt.Sprint("$", len(args))), args...)
}

// within returns the condition that a column of tenants' stamps is in the survey.
func (v *survey) within(column string) string {
	if v.tenant != 0 {
		return column + " = " + surveyedTenant
	}
	all := stamp.All(v.env)
	return fmt.Sprintf("%[1]s + 0 >= %[2]d AND %[1]s + 0 < %[3]d", column, all.Low, all.High)
}

// add reports a problem. What is returned is valid until the next call.
func (v *survey) add(key mishapKey, p webhook.OpenProblem) *problem {
	v.found = append(v.found, problem{OpenProblem: p, key: key})
	return &v.found[len(v.found)-1]
}

func timeOf(at int64) webhook.Time { return webhook.Time(micros.Time(at)) }

// problems lists those of a tenant or, if the tenant's id is "", of its whole environment, newest first.
// Each tenant has the hold among its own, since its events wait too.
func (r *Reader) problems(name webhook.Tenant) ([]problem, error) {
	v, err := r.newSurvey(name)
	for _, look := range []func() error{
		v.lookAtServer, v.lookAtEndpoints, v.lookAtSources, v.lookAtMishaps, v.lookAtOrders,
	} {
		if err == nil {
			err = look()
		}
	}
	// Two signs can lead to one problem, which then has the earlier one's time.
	slices.SortFunc(v.found, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), a.Since.Std().Compare(b.Since.Std()))
	})
	v.found = slices.CompactFunc(v.found, func(a, b problem) bool { return a.ID == b.ID })
	slices.SortFunc(v.found, func(a, b problem) int {
		return cmp.Compare(problemCursor(b.OpenProblem), problemCursor(a.OpenProblem))
	})
	return v.found, err
}

// Problems lists every problem of a tenant or, if the tenant's id is "", of its whole environment, newest first.
func (s *Store) Problems(ctx context.Context, name webhook.Tenant) (list []webhook.OpenProblem, err error) {
	err = s.readSources(ctx, func(r *Reader) error {
		list, err = r.openProblems(name)
		return err
	})
	return list, err
}

func (r *Reader) openProblems(name webhook.Tenant) ([]webhook.OpenProblem, error) {
	found, err := r.problems(name)
	list := make([]webhook.OpenProblem, len(found))
	for i, p := range found {
		list[i] = p.OpenProblem
	}
	return list, err
}

// problemCursor is a text whose order is that of the list of problems.
func problemCursor(p webhook.OpenProblem) string {
	return fmt.Sprintf("%018d.%s", p.Since.Std().UnixMicro(), p.ID)
}

// PageOfProblems cuts a page from a list that Problems has given.
func PageOfProblems(list []webhook.OpenProblem, paging webhook.Paging) (page webhook.Page[webhook.OpenProblem], _ error) {
	if paging.After != "" {
		since, _, _ := strings.Cut(paging.After, ".")
		if _, err := strconv.ParseUint(since, 10, 63); err != nil {
			return page, apperr.Invalid("after", "is not a cursor of this list; use the next of an earlier answer")
		}
		list = slices.DeleteFunc(list, func(p webhook.OpenProblem) bool { return problemCursor(p) >= paging.After })
	}
	if page.Data = list[:min(len(list), paging.Size())]; len(page.Data) < len(list) {
		page.Next = problemCursor(page.Data[len(page.Data)-1])
	}
	return page, nil
}

// Acknowledge ends a problem about past events. The action's tenant, if it has one, limits where it is looked for.
func (s *Store) Acknowledge(ctx context.Context, act Action, id string, forGood bool) (webhook.OpenProblem, error) {
	var p problem
	err := s.readSources(ctx, func(r *Reader) error {
		found, err := r.problems(act.Tenant)
		if i := slices.IndexFunc(found, func(p problem) bool { return p.ID == id }); i >= 0 {
			p = found[i]
		}
		return err
	})
	switch {
	case err != nil:
		return p.OpenProblem, err
	case p.ID == "" || act.ByTenant && p.SubjectType != webhook.AboutEndpoint:
		return webhook.OpenProblem{}, apperr.Errorf(apperr.CodeNotFound,
			"there is no problem %.140q here; it may have ended, or be of the other environment", id)
	case !p.CanAcknowledge:
		return p.OpenProblem, apperr.Errorf(apperr.CodeConflict,
			"this problem cannot be acknowledged, since its cause goes on; it ends by itself with its remedy")
	}
	act.Tenant.ID = p.Tenant
	return p.OpenProblem, s.writeAct(ctx, act, func(t *Txn) error {
		detail := string(p.Kind)
		isMisfit := p.misfit != misfitKey{}
		if isMisfit {
			t.acknowledgeMisfit(p.misfit, forGood)
		}
		switch {
		case forGood:
			t.silence(p.key, time.Time{})
			detail += ", for good"
		case isMisfit:
		case p.key.kind == mishapAcknowledged:
			t.silence(p.key, t.Now)
		default:
			t.endMishap(p.key)
		}
		t.Audit(act, "problem.acknowledge", p.SubjectID, detail)
		return nil
	})
}

// evidence is what is left of a mishap.
type evidence struct {
	stands bool
	// unfinished is set if the search has stopped early without finding anything. It goes on at from.
	unfinished bool
	from       stamp.Stamp // the first event that is still concerned
	eventAt    webhook.Time
	since      int64
	name       string // of that event or of its payment
}

func (e evidence) hasEnded() bool { return !e.stands && !e.unfinished }

func (v *survey) evidenceOf(m mishap) (evidence, error) {
	switch m.kind {
	case mishapFailed:
		return v.firstFailed(m)
	case mishapChallenged:
		return v.firstChallenged(m)
	case mishapUnrouted:
		return v.firstUnrouted(m)
	case mishapSlip:
		return v.firstSkipped(m)
	case mishapCondition:
		return evidence{stands: m.lastAt > v.now.Add(-conditionLife).UnixMicro()}, nil
	case mishapVersion, mishapRefused, mishapAcknowledged: // These stand for as long as their row does.
	}
	return evidence{stands: true, from: m.firstEvent}, nil
}

// lookAtMishaps reports the mishaps that still stand.
func (v *survey) lookAtMishaps() (err error) {
	var open []mishap
	const isOpen = "verdict > '' AND verdict <> 'harmless'"
	if v.tenant == 0 {
		err = v.queryWithin(collectMishaps(&open),
			selectMishaps+v.IndexedBy("mishaps_open")+"WHERE "+isOpen+" AND "+v.within("subject"))
	} else {
		subjects := []stamp.Stamp{v.tenant}
		err = v.Query(database.Collect(&subjects), "SELECT ref FROM endpoints"+v.IndexedBy("endpoints_live")+
			"WHERE tenant = $1 AND deleted_at = 0 UNION ALL SELECT ref FROM sources WHERE tenant = $1", v.tenant)
		if err == nil {
			err = v.QueryEach(collectMishaps(&open), selectMishaps+" WHERE subject = $1 AND verdict || '' NOT IN ('', 'harmless')",
				database.Each(subjects))
		}
	}
	for i := 0; err == nil && i < len(open); i++ {
		var found evidence
		if found, err = v.evidenceOf(open[i]); err == nil && found.stands {
			err = v.reportMishap(open[i], found)
		}
	}
	return err
}

func (v *survey) reportMishap(m mishap, found evidence) error {
	switch m.kind {
	case mishapFailed, mishapChallenged:
		return v.reportMissed(m, found)
	case mishapUnrouted:
		return v.reportUnrouted(m, found)
	case mishapSlip:
		return v.reportSlip(m, found)
	case mishapRefused:
		return v.reportRefused(m)
	case mishapCondition:
		v.reportCondition(m)
	case mishapVersion:
		tenant, err := v.tenantID(m.subject)
		v.add(m.mishapKey, webhook.NewProblem(m.verdict, tenant, tenant, "", timeOf(m.since), m.detail))
		return err
	case mishapAcknowledged:
	}
	return nil
}

func (r *Reader) tenantID(ref stamp.Stamp) (id string, err error) {
	err = r.Query(database.Into(&id), "SELECT id FROM tenants WHERE ref = $1", ref)
	return id, err
}
