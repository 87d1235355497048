package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// maxForm leaves room for an endpoint's certificates.
const maxForm = 128 << 10

// visit is one request for a page. Its Caller is the zero value until a session has been resumed.
type visit struct {
	service.Caller
	console    *console
	w          http.ResponseWriter
	r          *http.Request
	reply      api.Reply
	ctx        context.Context
	query      url.Values
	tenant, id string // that the page is about; an operator's tenant can be service.AllTenants
	notice     notice
	problem    *problem
	// unknownTenant is the fault of a tenant that was typed in the page's own filter; see checkTenant.
	unknownTenant error
	link          *webhook.LinkOptions // of a link that is about to be used
	// shown has new digests for the fields of a refused form that someone else has changed; see settingsForm.apply.
	shown url.Values
	grown stakes        // of a form that asShown has refused
	hold  *webhook.Hold // once holdToShow has read it
}

type handler func(*visit) error

func (c *console) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		v := &visit{
			console: c, w: w, r: r, ctx: r.Context(), query: r.URL.Query(), reply: api.Reply{Budget: c.ResponseMemory},
		}
		defer v.reply.Release()
		v.allowFrames(c.FrameOrigins...)
		err := v.read()
		if err == nil {
			err = h(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// read refuses a request from another site, and input that is too long or is not text.
func (v *visit) read() error {
	if v.console.origins.Check(v.r) != nil {
		return errCrossSite
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return apperr.Errorf(apperr.CodeTooLarge, "a form can hold at most %d KiB", maxForm>>10)
	} else if err != nil {
		return apperr.Errorf(apperr.CodeMalformed, "the address or the form is not URL-encoded")
	}
	for _, values := range v.r.Form {
		if text := strings.Join(values, " "); text != webhook.ValidText(text, len(text)) {
			return apperr.Errorf(apperr.CodeMalformed, "the address and the form must be UTF-8 text without NUL")
		}
	}
	return nil
}

// private makes a handler need a session. A page first waits for room in the memory that answers may use. A posted
// form does not wait, since it is answered with a redirect.
func private(h handler) handler {
	return func(v *visit) error {
		err := v.resume()
		if apperr.CodeOf(err) == apperr.CodeUnauthorized {
			return v.askToEnter(err)
		} else if err != nil {
			return err
		}
		if v.Key.IsOperator() {
			v.allowFrames()
		}
		v.tenant, v.id = cmp.Or(strings.TrimSpace(v.query.Get("tenant")), v.Key.Tenant), v.query.Get("id")
		v.reply.Owner = v.Owner(v.tenant)
		v.ctx = fair.WithOwner(v.ctx, v.reply.Owner)
		if err = v.checkIdentity(); err == nil && !v.posted() {
			if err = v.reply.Reserve(v.ctx); err == nil {
				err = v.checkTenant()
			}
		}
		if err != nil {
			return err
		}
		if v.notice = v.takeNotice(); v.field(onceField) != "" {
			return v.actOnce(h)
		}
		return h(v)
	}
}

// checkTenant refuses an unknown tenant, since a mistyped id would look like a tenant that has nothing yet. The forms
// that add something are exempt, because they create the tenant, and so is the shop's, to which the first steps
// lead before it exists. The audit log outlasts a tenant, and so checks for itself.
func (v *visit) checkTenant() error {
	if v.tenant == service.AllTenants || v.id != "" || !v.Has(service.Inspect) ||
		strings.HasSuffix(v.r.URL.Path, "/new") || v.tenant == webhook.ShopTenant || v.r.URL.Path == root+"audit" {
		return nil
	}
	_, err := v.Tenant(v.ctx, v.tenant)
	switch code := apperr.CodeOf(err); {
	case slices.Contains(asksForTenant, v.r.URL.Path) && (code == apperr.CodeNotFound || code == apperr.CodeInvalid):
		v.tenant = service.AllTenants
		v.unknownTenant = apperr.Invalid("tenant", "no tenant has this id in this environment; check its spelling")
		return nil
	case code == apperr.CodeNotFound:
		v.tenant = service.AllTenants
		return errNoTenant
	}
	return err
}

// asksForTenant are the pages on which a tenant is typed. They stay if it is unknown, so that it can be mended, and
// show visit.unknownTenant in place of their results.
var asksForTenant = []string{root + "events", root + "retract"}

func (v *visit) posted() bool { return v.r.Method == http.MethodPost }

// field returns a field of the posted form.
func (v *visit) field(name string) string { return strings.TrimSpace(v.r.PostForm.Get(name)) }

// here is an address that shows this page again. For a form's target, it is the page that has the form.
func (v *visit) here() string {
	if !v.posted() {
		return v.r.URL.RequestURI()
	}
	if page, _, isAction := strings.Cut(strings.TrimPrefix(v.r.URL.Path, root), "/"); isAction && v.query.Has("id") {
		return linkTo(page, v.query.Get("tenant"), v.query.Get("id"), "source_id", v.query.Get("source_id"))
	}
	return root
}

// redirect sends the browser to one of the console's pages, or else to the first.
func (v *visit) redirect(address string) error {
	target, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, root) || strings.ContainsAny(target.Path, `.\`) {
		address = root
	}
	http.Redirect(v.w, v.r, address, http.StatusSeeOther)
	return nil
}

// optional turns the lack of a thing into nil.
func optional[T any](found T, err error) (*T, error) {
	if apperr.CodeOf(err) == apperr.CodeNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &found, nil
}
