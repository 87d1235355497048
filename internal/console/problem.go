package console

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// refusal is an error of the console's own, which has words in every language.
type refusal struct {
	code webhook.Code
	word string
}

func (r refusal) Error() string { return words[r.word] }

func (r refusal) Unwrap() error { return &webhook.Error{Code: r.code} }

var (
	errNoPage     = refusal{webhook.CodeNotFound, "problem.not_found"}
	errForbidden  = refusal{webhook.CodeForbidden, "problem.forbidden"}
	errCrossSite  = refusal{webhook.CodeForbidden, "problem.cross_site"}
	errUnknownKey = refusal{webhook.CodeUnauthorized, "problem.unknown_key"}
	errPublishKey = refusal{webhook.CodeInvalid, "problem.publish_key"}
	errHidden     = refusal{webhook.CodeForbidden, "problem.hidden"}
	errErased     = refusal{webhook.CodeGone, "problem.erased"}
	errSpentLink  = refusal{webhook.CodeGone, "problem.spent_link"}
)

// problem is an error as a page shows it.
type problem struct {
	Status int
	Word   string // for what to do
	Field  string // the input at fault
	Detail string // the service's own words, which are English
}

func problemOf(err error) *problem {
	p := &problem{Status: api.StatusOf(err), Word: "problem.internal"}
	if own, ok := errors.AsType[refusal](err); ok {
		p.Word = own.word
	} else if known, ok := errors.AsType[*webhook.Error](err); ok {
		p.Field, _, _ = strings.Cut(known.Field, "[")
		p.Word, p.Detail = "problem."+string(known.Code), known.Detail()
		if isLocked(err) {
			p.Word = "problem.locked"
		} else if words["field."+p.Field] != "" {
			p.Word = "field." + p.Field
		}
	}
	return p
}

// isLocked reports whether only the operator can make the change.
func isLocked(err error) bool {
	known, ok := errors.AsType[*webhook.Error](err)
	return ok && known.Code == webhook.CodeForbidden && known.Field != ""
}

func (v *visit) status() int { return cmp.Or(webhook.ZeroIfNull(v.problem).Status, http.StatusOK) }

func (v *visit) fail(err error) {
	v.problem = problemOf(err)
	if v.problem.Status == http.StatusInternalServerError && v.ctx.Err() == nil {
		v.console.Log.Error("a page failed", "route", v.r.Pattern, "error", err)
	}
	api.SetRetryAfter(v.w, v.problem.Status)
	if err := render(v, "problem", v.problem); err != nil {
		v.console.Log.Error("the error page failed", "error", err)
		http.Error(v.w, words["problem.internal"], http.StatusInternalServerError)
	}
}
