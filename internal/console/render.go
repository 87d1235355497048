package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

//go:embed templates
var templates embed.FS

type pageKey struct{ language, name string }

// pages holds each page in each language. One is parsed when it is first asked for, so that a
// server whose console nobody opens spends nothing on it.
type pages map[pageKey]func() (*template.Template, error)

func newPages(now func() time.Time) pages {
	all := pages{}
	files, _ := fs.ReadDir(templates, "templates/pages")
	for _, l := range languages {
		for _, file := range files {
			all[pageKey{l.Code, strings.TrimSuffix(file.Name(), ".html")}] = sync.OnceValues(
				func() (*template.Template, error) {
					return template.New("layout.html").Funcs(functions(l, now)).
						ParseFS(templates, "templates/*.html", "templates/pages/"+file.Name())
				})
		}
	}
	return all
}

func functions(l *language, now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"t": l.say, "count": l.count, "number": l.number, "word": l.word, "term": l.term, "explain": l.explain,
		"tell": l.tell, "warn": l.warn, "label": l.label,
		"span": l.span, "date": l.date, "gaps": gaps,
		"age":      func(t webhook.Time) string { return l.span(now().Sub(t.Std())) },
		"relative": func(t webhook.Time) string { return l.relative(t.Std().Sub(now())) },
		"future":   func(t webhook.Time) bool { return t.Std().After(now()) },
		"link":     link, "linkTo": linkTo, "static": staticLink, "standing": standingOf,
		"brief": brief,
	}
}

// frame is what surrounds every page.
type frame struct {
	Language  *language
	Languages []*language
	Theme     string
	Themes    []string
	Here      string
	Section   string // of the navigation
	Search    string
	Notice    notice
	Problem   *problem
	Brand     look
	ReturnURL string
	Hold      webhook.Hold

	Once, As string // for checkIdentity and actOnce
	Posted   bool
	Held     *heldForm // unless the page itself is the form
	HasForm  bool      // with the id main-form

	Key                           webhook.Key // without an id before signing in
	Tenant                        string
	Repairs, Manages, Administers bool
	ManyTenants, InTenant         bool // an operator is looking at all tenants, or at one
	HasOrders, HasEventTypes      bool
}

// Invalid reports whether the problem is with one of some fields.
func (f frame) Invalid(fields ...string) bool { return f.Problem.has(fields...) }

func (v *visit) frame(name string) frame {
	section, _, _ := strings.Cut(name, "_")
	if section = strings.TrimSuffix(section, "s"); section == "payment" && !v.Key.IsOperator() {
		section = "event"
	}
	f := frame{
		Language: v.language(), Languages: languages, Theme: v.theme(), Themes: []string{"auto", "light", "dark"},
		Here: v.here(), Section: section, Search: v.query.Get("q"), Notice: v.notice, Problem: v.problem,
		Brand: v.console.look, ReturnURL: v.linkOptions().ReturnURL,
		Once: rand.Text(), As: identityOf(v.Key), Posted: v.posted(), HasForm: strings.HasSuffix(name, "_form"),
		Key: v.Key, Tenant: v.tenant, Repairs: v.Has(service.Repair), Manages: v.Has(service.Manage),
		Administers: v.Has(service.Administer), ManyTenants: v.tenant == service.AllTenants,
		InTenant: v.Key.IsOperator() && v.tenant != service.AllTenants, HasOrders: v.hasOrders(),
		HasEventTypes: v.hasEventTypes(),
	}
	if f.Problem != nil && f.Problem.Word == "problem.internal" && v.Key.ID != "" && !v.Key.IsOperator() {
		f.Problem.Word = "problem.internal_merchant" // A merchant cannot read the log, to which the other word points.
	}
	if held := v.heldForm(); held != nil && (name == "problem" || !f.HasForm && len(held.Typed)+len(held.Grown) > 0) {
		f.Held, f.HasForm = held, true
	}
	return f
}

// render writes a page whole or not at all.
func render[Page any](v *visit, name string, page Page) error {
	data := struct {
		frame
		Page Page
	}{v.frame(name), page}
	var err error
	if data.Hold, err = v.holdToShow(); err != nil {
		return err
	}
	parsed, err := v.console.pages[pageKey{data.Language.Code, name}]()
	if err != nil {
		return err
	}
	var html bytes.Buffer
	if err := parsed.Execute(&html, data); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.reply.Send(v.w, v.status(), html.Bytes())
	return nil
}

// download sends bytes that a browser must save and never show.
func (v *visit) download(filename string, content []byte) error {
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+filename+`"`)
	v.reply.Send(v.w, http.StatusOK, content)
	return nil
}
