package console

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// refusal is an error of the console's own, which has words in every language.
type refusal struct {
	code apperr.Code
	word string
}

func (r refusal) Error() string { return words[r.word] }

func (r refusal) Unwrap() error { return &apperr.Error{Code: r.code} }

var (
	errNoPage       = refusal{apperr.CodeNotFound, "problem.not_found"}
	errNoTenant     = refusal{apperr.CodeNotFound, "problem.no_tenant"}
	errForbidden    = refusal{apperr.CodeForbidden, "problem.forbidden"}
	errCrossSite    = refusal{apperr.CodeForbidden, "problem.cross_site"}
	errUnknownKey   = refusal{apperr.CodeUnauthorized, "problem.unknown_key"}
	errSessionEnded = refusal{apperr.CodeUnauthorized, "problem.unauthorized"}
	errLinkEnded    = refusal{apperr.CodeUnauthorized, "problem.link_ended"}
	errKeyExpired   = refusal{apperr.CodeUnauthorized, "problem.key_expired"}
	errLinkExpired  = refusal{apperr.CodeUnauthorized, "problem.link_key_expired"}
	errOtherSession = refusal{apperr.CodeConflict, "problem.other_session"}
	errChanged      = refusal{apperr.CodeConflict, "problem.conflict"}
	errNotSent      = refusal{apperr.CodeConflict, "problem.not_sent"}
	errPublishKey   = refusal{apperr.CodeInvalid, "problem.publish_key"}
	errHidden       = refusal{apperr.CodeForbidden, "problem.hidden"}
	errErased       = refusal{apperr.CodeGone, "problem.erased"}
	errSpentLink    = refusal{apperr.CodeGone, "problem.spent_link"}
)

// problem is an error as a page shows it.
type problem struct {
	Status int
	Word   string // for what kind it is
	Faults []fault
}

func problemOf(err error) *problem {
	p := &problem{Status: api.StatusOf(err), Word: "problem.internal"}
	if own, ok := errors.AsType[refusal](err); ok {
		p.Word = own.word
	} else if code := apperr.CodeOf(err); code != "" {
		p.Word, p.Faults = "problem."+string(code), faultsOf(err)
	}
	if isLocked(err) {
		p.Word = "problem.locked"
	}
	return p
}

// showInvalid has the page show what is wrong with its filter or form, so that what was typed can be mended. It
// returns any other error, which replaces the page.
func (v *visit) showInvalid(err error) error {
	if apperr.CodeOf(err) != apperr.CodeInvalid {
		return err
	}
	v.problem = problemOf(err)
	return nil
}

// isLocked reports whether only the operator can make the change.
func isLocked(err error) bool {
	known, ok := errors.AsType[*apperr.Error](err)
	return ok && known.Code == apperr.CodeForbidden && known.Field != ""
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

func showNoPage(v *visit) error {
	v.keepNavigation()
	return errNoPage
}

// keepNavigation resumes the reader's session, if there is one, on an error page that needs none. Without that, the
// page would have no menu by which to go on.
func (v *visit) keepNavigation() {
	if v.resume() == nil && v.Key.IsOperator() {
		v.allowFrames()
	}
}
