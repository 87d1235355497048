package console

import (
	"errors"
	"net/url"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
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
	// A link that is posted twice gives the same session, which must not be signed out here.
	if old := v.cookie(sessionCookie); old != session {
		if err := v.console.Service.SignOut(v.ctx, old); err != nil {
			return err
		}
	}
	v.setCookie(sessionCookie, session, life)
	if len(v.console.FrameOrigins) > 0 {
		v.setCookie(knownCookie, "1", preferenceLife)
	}
	return v.redirect(next)
}

// linkOptions returns the language and return address of the link by which the reader came. A cookie keeps them, so
// that the page which says that the session has ended can still use them.
func (v *visit) linkOptions() webhook.LinkOptions {
	if v.Key.ID != "" {
		return v.Key.Link
	}
	if v.link != nil {
		return *v.link
	}
	kept, _ := url.ParseQuery(v.cookie(originCookie))
	if !webhook.IsPage(kept.Get("return")) {
		kept.Del("return")
	}
	return webhook.LinkOptions{Locale: kept.Get("locale"), ReturnURL: kept.Get("return")}
}

// entersByLink reports whether the reader came by a portal link or in a frame. Such a reader has no key, so the page
// that asks for one would be a dead end.
func (v *visit) entersByLink() bool {
	return v.cookie(originCookie) != "" || v.framed() || v.leftFrame()
}

// askToEnter answers a reader who has no session.
func (v *visit) askToEnter(cause error) error {
	switch expired := errors.Is(cause, webhook.ErrKeyExpired); {
	case expired && v.entersByLink():
		return errLinkExpired
	case expired:
		return errKeyExpired
	case v.entersByLink():
		return errLinkEnded
	case v.field(asField) != "":
		return errSessionEnded
	}
	return v.redirect(link("sign-in", "next", v.here()))
}

func showSignIn(v *visit) error {
	v.allowFrames()
	return render(v, "sign_in", struct{ Next string }{v.r.Form.Get("next")})
}

func signIn(v *visit) error {
	session, err := v.console.Service.SignIn(v.ctx, v.field("key"))
	if errors.Is(err, webhook.ErrKeyExpired) {
		return errKeyExpired
	}
	switch apperr.CodeOf(err) {
	case apperr.CodeUnauthorized:
		return errUnknownKey
	case apperr.CodeForbidden:
		return errPublishKey
	}
	if err != nil {
		return err
	}
	v.clearCookie(originCookie)
	return v.begin(session, service.SessionLife, v.field("next"))
}

// showEntrance leaves the link unused, since chat and mail programs fetch links to preview them.
// The page's script posts it at once, unless that would replace a session that its owner may want.
func showEntrance(v *visit) error {
	token := v.query.Get("token")
	next, err := v.console.Service.Link(v.ctx, token)
	if apperr.CodeOf(err) == apperr.CodeUnauthorized {
		// A frame that is loaded again comes with its spent link, and may still have its session.
		v.keepNavigation()
		return linkRefusal(err)
	} else if err != nil {
		return err
	}
	v.link = &next.Link
	current, err := v.console.Service.Resume(v.ctx, v.cookie(sessionCookie))
	// A platform's page makes a new link each time that it loads its frame. A link for the same tenant only renews the
	// session, so the reader is not asked.
	renews := v.framed() && identityOf(current.Key) == identityOf(next)
	return render(v, "enter", struct {
		Token    string
		Replaces bool
	}{token, err == nil && !renews})
}

// linkRefusal says why a link opens no session.
func linkRefusal(cause error) error {
	if errors.Is(cause, webhook.ErrKeyExpired) {
		return errLinkExpired
	}
	return errSpentLink
}

func enter(v *visit) error {
	session, rights, err := v.console.Service.RedeemLink(v.ctx, v.field("token"), v.field(onceField))
	if apperr.CodeOf(err) == apperr.CodeUnauthorized {
		return linkRefusal(err)
	} else if err != nil {
		return err
	}
	if rights.IsOperator() && rights.Link.ReturnURL == "" {
		v.clearCookie(originCookie)
	} else {
		v.setCookie(originCookie,
			url.Values{"locale": {rights.Link.Locale}, "return": {rights.Link.ReturnURL}}.Encode(), preferenceLife)
	}
	return v.begin(session, service.LinkedLife, root)
}

func signOut(v *visit) error {
	if err := v.console.Service.SignOut(v.ctx, v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.clearCookie(sessionCookie)
	return v.redirect(root)
}
