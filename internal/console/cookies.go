package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	sessionCookie  = "chasqui_session"
	noticeCookie   = "chasqui_notice"
	languageCookie = "chasqui_language"
	themeCookie    = "chasqui_theme"

	noticeLife     = time.Minute
	preferenceLife = 365 * webhook.Day
)

func (v *visit) cookie(name string) string {
	cookie, _ := v.r.Cookie(name)
	return webhook.ZeroIfNull(cookie).Value
}

// setCookie is Lax, so that a link in a support ticket opens its page signed in. No GET changes anything.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: name, Value: value, Path: root, MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: strings.HasPrefix(v.console.baseURL(v.r), "https:"),
	})
}

func (v *visit) clearCookie(name string) { v.setCookie(name, "", -time.Second) }

// notice says, on the page after a form, what the form did. Kind names one of the words.
type notice struct {
	Kind  string
	Count int
}

// done ends a form that succeeded. The notice travels in a cookie, so that a link cannot fake one.
func (v *visit) done(n notice, address string) error {
	v.setCookie(noticeCookie, url.Values{"kind": {n.Kind}, "count": {strconv.Itoa(n.Count)}, "for": {address}}.Encode(), noticeLife)
	return v.redirect(address)
}

func (v *visit) takeNotice() notice {
	values, _ := url.ParseQuery(v.cookie(noticeCookie))
	if values.Get("for") != v.r.URL.RequestURI() || words["notice."+values.Get("kind")] == "" {
		return notice{}
	}
	v.clearCookie(noticeCookie)
	count, _ := strconv.Atoi(values.Get("count"))
	return notice{values.Get("kind"), count}
}

func (v *visit) theme() string {
	if theme := v.cookie(themeCookie); theme == "light" || theme == "dark" {
		return theme
	}
	return "auto"
}

func (v *visit) language() *language {
	return matchLanguage(v.cookie(languageCookie), v.r.Header.Get("Accept-Language"))
}

func savePreferences(v *visit) error {
	if code := v.field("language"); code != "" {
		v.setCookie(languageCookie, matchLanguage(code).Code, preferenceLife)
	}
	if theme := v.field("theme"); words["theme."+theme] != "" {
		v.setCookie(themeCookie, theme, preferenceLife)
	}
	return v.redirect(v.field("next"))
}
