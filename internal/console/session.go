package console

import (
	"time"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// resume asks the database each time, so that revoking a key signs its browsers out on every node.
func (v *visit) resume() (err error) {
	v.Caller, err = v.console.Service.Resume(v.ctx, v.cookie(sessionCookie))
	return err
}

// begin replaces the browser's session.
func (v *visit) begin(session string, life time.Duration, next string) error {
	if err := v.console.Service.SignOut(v.ctx, v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.setCookie(sessionCookie, session, life)
	return v.redirect(next)
}

func showSignIn(v *visit) error {
	return render(v, "sign_in", struct{ Next string }{v.r.Form.Get("next")})
}

func signIn(v *visit) error {
	session, err := v.console.Service.SignIn(v.ctx, v.field("key"))
	switch webhook.CodeOf(err) {
	case webhook.CodeUnauthorized:
		return errUnknownKey
	case webhook.CodeForbidden:
		return errPublishKey
	}
	if err != nil {
		return err
	}
	return v.begin(session, service.SessionLife, v.field("next"))
}

// showEntrance leaves the link unused, since chat and mail programs fetch links to preview them.
// The page's script posts it at once, unless that would replace a session that its owner may want.
func showEntrance(v *visit) error {
	_, err := v.console.Service.Resume(v.ctx, v.cookie(sessionCookie))
	return render(v, "enter", struct {
		Token    string
		Replaces bool
	}{v.query.Get("token"), err == nil})
}

func enter(v *visit) error {
	session, _, err := v.console.Service.RedeemLink(v.ctx, v.field("token"), "")
	if webhook.CodeOf(err) == webhook.CodeUnauthorized {
		return errSpentLink
	} else if err != nil {
		return err
	}
	return v.begin(session, service.LinkedLife, root)
}

func signOut(v *visit) error {
	if err := v.console.Service.SignOut(v.ctx, v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.clearCookie(sessionCookie)
	return v.redirect(link("sign-in"))
}
