// Package console serves the pages for operators and merchants.
//
// Every page goes through a service.Caller, so it has the rights of the key behind its session and no others.
// Ids travel in the query, where "." and ".." and a provider's odd characters are safe.
package console

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/service"
)

const root = "/console/"

// Options are the console's settings, and the parts of the server that it uses.
type Options struct {
	Service        *service.Service
	ResponseMemory *fair.Pool // shared with the API
	PublicURL      string
	Brand          Brand
	FrameOrigins   []string // of the pages that may show the portal in a frame
	Now            func() time.Time
	Log            *slog.Logger
}

// PortalURL returns the address at which a browser redeems the token of a portal link or a console link.
func (o Options) PortalURL(r *http.Request, token string) string {
	return o.baseURL(r) + link("enter", "token", token)
}

// baseURL is where browsers reach the server.
func (o Options) baseURL(r *http.Request) string {
	switch {
	case o.PublicURL != "":
		return strings.TrimSuffix(o.PublicURL, "/")
	case r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

type console struct {
	Options
	origins *http.CrossOriginProtection
	pages   pages
	look    look
}

// Mount adds the console's routes to mux.
func Mount(mux *http.ServeMux, options Options) {
	c := &console{
		Options: options, origins: http.NewCrossOriginProtection(), pages: newPages(options.Now),
		look: options.Brand.mount(mux),
	}
	if public, err := url.Parse(options.PublicURL); err == nil && public.Host != "" {
		// Behind a proxy that rewrites Host, the console's own forms would otherwise look as if they came from another
		// site.
		_ = c.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host)
	}
	mux.Handle("GET /{$}", http.RedirectHandler(root, http.StatusFound))
	mux.HandleFunc("GET "+root+"static/{name}", serveStatic)
	mux.Handle(root, c.serve(showNoPage))
	all := routes()
	for pattern, h := range all {
		method, path, _ := strings.Cut(pattern, " ")
		if method == http.MethodPost {
			h = orRestyle(h, all["GET "+path])
		}
		mux.Handle(method+" "+root+path, c.serve(h))
	}
}

func routes() map[string]handler {
	return joined(commonRoutes(), eventRoutes(), retractionRoutes(), inboxRoutes(), firstStepsRoutes())
}

func commonRoutes() map[string]handler {
	return map[string]handler{
		"GET sign-in":      showSignIn,
		"POST sign-in":     orShow(signIn, showSignIn),
		"GET enter":        showEntrance,
		"POST enter":       enter,
		"POST sign-out":    signOut,
		"POST preferences": setPreferences,

		"GET {$}":          private(showOverview),
		"GET search":       private(search),
		"GET tenants":      private(showTenants),
		"POST portal-link": private(createPortalLink),
		"GET keys":         private(showKeys),
		"GET audit":        private(showAudit),
		"GET usage":        private(showUsage),
		"GET hold":         private(showHold),
		"POST hold":        private(orShow(placeHold, showHold)),
		"POST hold/lift":   private(orShow(asShown(liftHold, holdStakes), showHold)),

		"GET problems":              private(showProblems),
		"POST problems/acknowledge": private(orShow(acknowledge, showProblems)),

		"GET events":           private(showEvents),
		"GET event":            private(showEvent),
		"GET event/payload":    private(downloadPayload),
		"GET event/report":     private(downloadReport),
		"POST event/replay":    private(orShow(replay, showEvent)),
		"POST event/dismiss":   private(orShow(asShown(dismiss, ofEvent(eventPage.DismissalStakes)), showEvent)),
		"POST event/reprocess": private(orShow(asShown(reprocess, ofEvent(eventPage.ReprocessingStakes)), showEvent)),
		"GET payment":          private(showPayment),
		"POST payment/look-up": private(orShow(lookUp, showPayment)),

		"GET endpoints":         private(showEndpoints),
		"GET endpoints/recover": private(showRecoveryOfAll),
		"POST endpoints/recover": private(orShow(
			asCounted(recoverAll, (*visit).recoverEach), showRecoveryOfAll)),
		"GET endpoint":         private(showEndpoint),
		"GET endpoint/new":     private(showEndpointForm),
		"POST endpoint/new":    private(orShow(createEndpoint, showEndpointForm)),
		"GET endpoint/edit":    private(showEndpointForm),
		"POST endpoint/edit":   private(orShow(editEndpoint, showEndpointForm)),
		"GET endpoint/recover": private(showRecovery),
		"POST endpoint/recover": private(orShow(
			asCounted(recoverEndpoint, (*visit).recoverOne), showRecovery)),
		"POST endpoint/status": private(orShow(setStatus, showEndpoint)),
		"POST endpoint/test":   private(orShow(sendTest, showEndpoint)),
		"POST endpoint/secret": private(revealSecret),
		"POST endpoint/rotate": private(orShow(rotateSecret, showEndpoint)),
		"POST endpoint/delete": private(orShow(asShown(deleteEndpoint, endpointStakes), showEndpoint)),

		"GET sources":           private(showSources),
		"GET source":            private(showSource),
		"POST source/reconcile": private(orShow(reconcileNow, showSource)),
	}
}

// link returns a page's address, with those of the names and values that have a value.
func link(page string, namesAndValues ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(namesAndValues); i += 2 {
		if value := namesAndValues[i+1]; value != "" {
			query.Set(namesAndValues[i], value)
		}
	}
	return (&url.URL{Path: root + page, RawQuery: query.Encode()}).String()
}

// linkTo returns the address of a page about one of a tenant's things.
func linkTo(page, tenant, id string, more ...string) string {
	return link(page, append([]string{"tenant", tenant, "id", id}, more...)...)
}
