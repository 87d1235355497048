package console

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Every form that is posted in a session has these two hidden fields.
const (
	onceField = "once" // new for each page that is shown
	asField   = "as"   // the environment and the tenant that the page was shown to
)

func identityOf(key webhook.Key) string { return string(key.Environment) + ":" + key.Tenant }

// checkIdentity refuses a form or a download of a page that was shown to another session. A tab that says TEST could
// otherwise change or fetch live data, once another tab has signed in there.
func (v *visit) checkIdentity() error {
	if as := v.r.Form.Get(asField); as != "" && as != identityOf(v.Key) {
		return errOtherSession
	}
	return nil
}

// orShow answers a refused form with the page that it was on, and the reason.
func orShow(act, page handler) handler {
	return func(v *visit) error {
		err := act(v)
		if code := apperr.CodeOf(err); code != apperr.CodeInvalid && code != apperr.CodeConflict &&
			code != apperr.CodeUnauthorized && !isLocked(err) {
			return err
		}
		v.problem = problemOf(err)
		if signedIn := v.Key.ID != ""; signedIn {
			if err := v.reply.Reserve(v.ctx); err != nil {
				return err
			}
		}
		return page(v)
	}
}

// orRestyle handles a form that was posted by a button for language or theme. Those buttons post the form that is
// being filled in, or what has been typed would be lost. The form does not act, and is shown again as it was typed.
func orRestyle(act, page handler) handler {
	return func(v *visit) error {
		if v.field(asField) == "" || !v.savePreferences() {
			return act(v)
		}
		if page == nil {
			return errNotSent
		}
		return page(v)
	}
}

// heldForm is a refused form with all of its values, so that the reader can send it again without retyping.
type heldForm struct {
	Action        string
	Typed, Hidden []heldValue
	Uncertain     bool             // the server failed, perhaps after it had acted
	Deed          string           // It is the word for the button of a form that cannot be undone.
	Grown         stakes           // They are set if the form was refused for them.
	Erasure       *webhook.Erasure // Its box is shown, or the button would end deliveries without a word.
}

type heldValue struct{ Name, Value string }

// Lines reports whether the value needs more than an input.
func (h heldValue) Lines() bool { return strings.Contains(h.Value, "\n") }

// Secret reports whether the value is to be kept from onlookers.
func (h heldValue) Secret() bool {
	return strings.HasSuffix(h.Name, "secret") || strings.HasSuffix(h.Name, "token")
}

// heldForm returns nil unless a form of a session has been refused. A form from another site is never parsed, so the
// reader is never offered one to send again.
func (v *visit) heldForm() *heldForm {
	if v.problem == nil || v.field(asField) == "" {
		return nil
	}
	held := &heldForm{Action: v.r.URL.RequestURI(), Uncertain: v.problem.Status >= http.StatusInternalServerError}
	held.Deed, held.Grown = v.deed(), v.grown
	if strings.HasSuffix(v.r.URL.Path, "/erase") {
		held.Erasure = new(v.postedErasure())
	}
	for _, name := range slices.Sorted(maps.Keys(v.r.PostForm)) {
		for _, value := range v.r.PostForm[name] {
			switch {
			case name == languageField || name == themeField || name == anywayField:
			case name == stakesField && held.Grown != nil, name == "force" && held.Erasure != nil:
			case words["label."+name] != "" && (value != "" || v.problem.has(name)):
				held.Typed = append(held.Typed, heldValue{name, value})
			default:
				held.Hidden = append(held.Hidden, heldValue{name, value})
			}
		}
	}
	if v.problem.Status == http.StatusNotFound && len(held.Typed) == 0 {
		return nil // There is nothing to keep, and the button could only lead here again.
	}
	return held
}
