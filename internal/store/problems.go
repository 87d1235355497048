package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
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

// survey finds the problems of some tenants or of an environment. No list of them is stored, so one ends with its
// cause.
type survey struct {
	*Reader
	env     webhook.Environment
	tenants []stamp.Stamp // nil for the whole environment
	// isForTenant leaves out the problems of the server, except the hold.
	isForTenant bool
	// mustBeNew rules out the list that the node keeps for a moment.
	mustBeNew bool
	now       time.Time
	found     []problem
	// wasHeld is set if a hold stands, or has been lifted since the cutoff.
	wasHeld bool
}

func (r *Reader) newSurvey(name webhook.Tenant) (*survey, error) {
	clock, err := r.readClock()
	v := &survey{Reader: r, env: name.Env, now: clock.Now, isForTenant: name.ID != ""}
	if err == nil && v.isForTenant {
		err = v.narrowTo([]string{name.ID})
	}
	return v, err
}

// narrowTo leaves out all other tenants, so that their number and their problems cost nothing.
func (v *survey) narrowTo(tenantIDs []string) error {
	v.tenants = []stamp.Stamp{}
	return v.QueryEach(database.Collect(&v.tenants), "SELECT ref FROM tenants WHERE id = $1 AND env = $2",
		database.Each(slices.Compact(slices.Sorted(slices.Values(tenantIDs)))).With(v.env))
}

// cutoff is the time since which something must have been wrong to be a problem, unless it cannot mend itself.
func (v *survey) cutoff() int64 { return v.now.Add(-v.store.options.FailingAfter).UnixMicro() }

// surveyedTenant stands in a query for each of the survey's tenants, until queryWithin makes it the last argument.
const surveyedTenant = "$tenant"

// queryWithin runs a query that has a condition from within.
func (v *survey) queryWithin(each database.Scanner, query string, args ...any) error {
	if v.tenants == nil {
		return v.Query(each, query, args...)
	}
	var runs database.Args
	for _, tenant := range v.tenants {
		runs.Add(append(slices.Clip(args), tenant)...)
	}
	return v.QueryEach(each, strings.ReplaceAll(query, surveyedTenant, fmt.Sprint("$", len(args)+1)), runs)
}

// within returns the condition that a column of tenants' stamps is in the survey.
func (v *survey) within(column string) string {
	if v.tenants != nil {
		return column + " = " + surveyedTenant
	}
	all := stamp.All(v.env)
	return fmt.Sprintf("%[1]s + 0 >= %[2]d AND %[1]s + 0 < %[3]d", column, all.Low, all.High)
}

// add reports a problem. What is returned is valid until the next call.
func (v *survey) add(key mishapKey, p webhook.OpenProblem) *problem {
	p.FoundAt = webhook.Time(v.now)
	v.found = append(v.found, problem{OpenProblem: p, key: key})
	return &v.found[len(v.found)-1]
}

func timeOf(at int64) webhook.Time { return webhook.Time(micros.Time(at)) }

// problems lists those of a tenant or, if the tenant's id is "", of its whole environment, newest first.
// Each tenant has the hold among its own, since its events wait too.
func (r *Reader) problems(name webhook.Tenant) ([]problem, error) {
	v, err := r.newSurvey(name)
	if err != nil {
		return nil, err
	}
	return v.run()
}

// problemsNear lists those of some tenants and of the server, newest first. They are all that a page which shows those
// tenants' sources or endpoints can need.
func (r *Reader) problemsNear(env webhook.Environment, tenantIDs []string) ([]problem, error) {
	v, err := r.newSurvey(webhook.Tenant{Env: env})
	if err == nil {
		err = v.narrowTo(tenantIDs)
	}
	if err != nil {
		return nil, err
	}
	return v.run()
}

func (v *survey) run() ([]problem, error) {
	if err := v.lookAtServer(); err != nil {
		return nil, err
	}
	if err := v.lookAtKeys(); err != nil {
		return nil, err
	}
	ofServer := v.found
	ofTenants, err := v.recentOr(v.lookAtTenants)
	return newestFirst(slices.Concat(ofServer, ofTenants)), err
}

func (v *survey) lookAtTenants() (_ []problem, err error) {
	v.found = nil
	for _, look := range []func() error{v.lookAtEndpoints, v.lookAtSources, v.lookAtMishaps, v.lookAtOrders} {
		if err == nil {
			err = look()
		}
	}
	// Two signs can lead to one problem, which then has the earlier one's time.
	slices.SortFunc(v.found, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), a.Since.Std().Compare(b.Since.Std()))
	})
	return newestFirst(slices.CompactFunc(v.found, func(a, b problem) bool { return a.ID == b.ID })), err
}

func newestFirst(list []problem) []problem {
	slices.SortFunc(list, func(a, b problem) int {
		return cmp.Or(b.Since.Std().Compare(a.Since.Std()), cmp.Compare(b.ID, a.ID))
	})
	return list
}

// Problems lists every problem of a tenant or, if the tenant's id is "", of its whole environment, newest first.
func (s *Store) Problems(ctx context.Context, name webhook.Tenant) (list []webhook.OpenProblem, err error) {
	err = s.readSources(ctx, func(r *Reader) error {
		list, err = r.openProblems(name)
		return err
	})
	return list, err
}

// ProblemsNear lists the problems of some tenants and of the server, newest first.
func (s *Store) ProblemsNear(
	ctx context.Context, env webhook.Environment, tenantIDs []string,
) (list []webhook.OpenProblem, err error) {
	err = s.readSources(ctx, func(r *Reader) error {
		list, err = showProblems(r.problemsNear(env, tenantIDs))
		return err
	})
	return list, err
}

func (r *Reader) openProblems(name webhook.Tenant) ([]webhook.OpenProblem, error) {
	return showProblems(r.problems(name))
}

func showProblems(found []problem, err error) ([]webhook.OpenProblem, error) {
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
			return page, stamp.BadCursor()
		}
		list = list[sort.Search(len(list), func(i int) bool { return problemCursor(list[i]) < paging.After }):]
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
		v, err := r.newSurvey(act.Tenant)
		if err != nil {
			return err
		}
		v.mustBeNew = true // What is acknowledged must be the problem as it stands now.
		found, err := v.run()
		if i := slices.IndexFunc(found, func(p problem) bool { return p.ID == id }); i >= 0 {
			p = found[i]
		}
		return err
	})
	switch {
	case err != nil:
		return p.OpenProblem, err
	case p.ID == "" || act.ByTenant && !p.ConcernsTenant():
		return webhook.OpenProblem{}, apperr.Errorf(apperr.CodeNotFound,
			"there is no problem %.140q here; it may have ended, or be of the other environment", id)
	case !p.CanAcknowledge:
		return p.OpenProblem, apperr.Errorf(apperr.CodeConflict,
			"this problem cannot be acknowledged, since its cause goes on; it ends by itself with its remedy")
	}
	act.Tenant.ID = p.Tenant
	defer s.recentProblems.forget(act.Tenant.Env)
	return p.OpenProblem, s.writeAct(ctx, act, func(t *Txn) error {
		detail, until := string(p.Kind), t.Now
		if !act.SeenAt.IsZero() && act.SeenAt.Before(t.Now) && !forGood {
			until = act.SeenAt
			if err := t.checkSeen(p, until); err != nil {
				return err
			}
		}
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
			t.silence(p.key, until)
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

// evidenceOf returns what is left of each of some mishaps. One outage or mistake can leave a mishap at every endpoint
// or tenant, so each kind is read together. A round trip for each could outlast the transaction.
func (v *survey) evidenceOf(list []mishap) ([]evidence, error) {
	failed, err := v.firstFailed(list)
	if err != nil {
		return nil, err
	}
	challenged, err := v.firstChallenged(list)
	if err != nil {
		return nil, err
	}
	missed, err := v.firstMissed(list)
	found := make([]evidence, len(list))
	for i, m := range list {
		switch m.kind {
		case mishapFailed:
			found[i] = failed[m.subject]
		case mishapChallenged:
			found[i] = challenged[m.subject]
		case mishapUnrouted, mishapSlip:
			found[i] = missed[m.mishapKey]
		case mishapCondition:
			found[i].stands = m.lastAt > v.now.Add(-conditionLife).UnixMicro()
		case mishapVersion, mishapAbandoned, mishapRefused, mishapAcknowledged: // These stand while their row does.
			found[i] = evidence{stands: true, from: m.firstEvent}
		}
	}
	return found, err
}

// openMishaps returns the survey's mishaps that have been judged to be a problem.
func (v *survey) openMishaps() (open []mishap, err error) {
	if v.tenants == nil {
		err = v.Query(collectMishaps(&open), selectMishaps+v.IndexedBy("mishaps_open")+
			"WHERE verdict > '' AND verdict <> 'harmless' AND "+v.within("subject"))
		return open, err
	}
	subjects := slices.Clone(v.tenants)
	if !v.isForTenant {
		subjects = append(subjects, stamp.At(v.env, 0))
	}
	err = v.queryWithin(database.Collect(&subjects), "SELECT ref FROM endpoints"+v.IndexedBy("endpoints_live")+
		"WHERE "+v.within("tenant")+" AND deleted_at = 0 UNION ALL SELECT ref FROM sources WHERE "+v.within("tenant"))
	if err == nil {
		err = v.QueryEach(collectMishaps(&open),
			selectMishaps+" WHERE subject = $1 AND verdict || '' NOT IN ('', 'harmless')", database.Each(subjects))
	}
	return open, err
}

// lookAtMishaps reports the mishaps that still stand.
func (v *survey) lookAtMishaps() error {
	open, err := v.openMishaps()
	if err != nil {
		return err
	}
	found, err := v.evidenceOf(open)
	if err != nil {
		return err
	}
	endpoints, err := v.missingEndpoints(open)
	if err != nil {
		return err
	}
	tenants, err := v.tenantIDs(subjectsOf(open, mishapUnrouted, mishapVersion, mishapAbandoned))
	for i := 0; err == nil && i < len(open); i++ {
		if found[i].stands {
			err = v.reportMishap(open[i], found[i], endpoints, tenants[open[i].subject])
		}
	}
	return err
}

// reportMishap is given the id of the mishap's subject if that is a tenant.
func (v *survey) reportMishap(
	m mishap, found evidence, endpoints map[stamp.Stamp]missingEndpoint, tenant string,
) error {
	switch m.kind {
	case mishapFailed, mishapChallenged:
		if e, exists := endpoints[m.subject]; exists {
			v.reportMissed(m, found, e)
		}
	case mishapUnrouted:
		return v.reportUnrouted(m, found, tenant)
	case mishapSlip:
		if e, exists := endpoints[m.subject]; exists {
			v.reportSlip(m, found, e)
		}
	case mishapRefused:
		return v.reportRefused(m)
	case mishapCondition:
		v.reportCondition(m)
	case mishapVersion:
		v.add(m.mishapKey, webhook.NewProblem(m.verdict, tenant, tenant, "", timeOf(m.since), m.detail))
	case mishapAbandoned:
		v.reportAbandoned(m, tenant)
	case mishapAcknowledged:
	}
	return nil
}

// subjectsOf returns the subjects of those mishaps that are of some kinds.
func subjectsOf(list []mishap, kinds ...mishapKind) (refs database.Args) {
	for _, m := range list {
		if slices.Contains(kinds, m.kind) {
			refs.Add(m.subject)
		}
	}
	return refs
}
