package console

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// seenField has the time at which a page's problem was found, in microseconds.
const seenField = "seen_at"

var errProblemGrown = refusal{apperr.CodeConflict, "problem.grown"}

// problemsPage has the problems for which the overview has no room.
type problemsPage struct {
	Problems []webhook.OpenProblem
	Pager    pager
}

func showProblems(v *visit) error {
	filter := webhook.ProblemFilter{Paging: v.paging()}
	if v.tenant != service.AllTenants {
		filter.Tenant = v.tenant
	}
	page, err := v.Problems(v.ctx, filter)
	if err != nil {
		return err
	}
	return render(v, "problems", problemsPage{page.Data, v.pager(page.Next)})
}

func acknowledge(v *visit) error {
	request := webhook.Acknowledgement{Reason: v.field("reason"), ForGood: v.field("for_good") != ""}
	if seenAt, err := strconv.ParseInt(v.field(seenField), 10, 64); err == nil {
		request.SeenAt = webhook.Time(time.UnixMicro(seenAt))
	}
	_, err := v.Acknowledge(v.ctx, v.field("problem"), request)
	if grown, ok := errors.AsType[webhook.GrownError](err); ok {
		// The reader is told now, so the form that is held for sending again must not be refused for the same cause.
		v.r.PostForm.Set(seenField, strconv.FormatInt(microsOf(&grown.At), 10))
		return errProblemGrown
	} else if err != nil {
		return err
	}
	return v.done(notice{Kind: "acknowledged"}, v.field("back"))
}

// problemsWhere returns those that match, and leaves the list as it is for the page's other rows.
func problemsWhere(problems []webhook.OpenProblem, matches func(webhook.OpenProblem) bool) []webhook.OpenProblem {
	return slices.DeleteFunc(slices.Clone(problems), func(p webhook.OpenProblem) bool { return !matches(p) })
}
