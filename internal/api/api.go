// Package api is the HTTP front of the service and the inbox.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/service"
)

// Options are the parts of the server that the API uses.
type Options struct {
	Service        *service.Service
	Inbox          *service.Inbox
	Ready          func(context.Context) error
	MaxBody        int64
	ResponseMemory *fair.Pool // from NewResponseMemory
	// PortalURL returns the address at which a browser redeems the token of a portal link or a console link.
	PortalURL func(r *http.Request, token string) string
	Log       *slog.Logger
}

type api struct {
	Options
	events, webhooks, settings *bodyReader
}

// Mount adds the API's routes to mux, and answers for all that nothing else in mux matches.
func Mount(mux *http.ServeMux, options Options) {
	// Each kind of body has a budget of memory of its own, so that neither a stranger at the inbox nor a merchant who
	// sends settings can take the memory that publishers need.
	a := &api{
		Options:  options,
		events:   newBodyReader(options.MaxBody, fair.OwnerWithLess),
		settings: newBodyReader(min(options.MaxBody, MaxSettings), fair.OwnerWithLess),
		// Anyone can send to a source's URL, so a stranger's slow body counts against the same source as the provider's
		// real webhooks. It is therefore cut off for any request that waits, also one to that source.
		webhooks: newBodyReader(options.MaxBody, fair.Anyone),
	}
	all := routes()
	for _, r := range all {
		mux.HandleFunc(r.pattern, func(w http.ResponseWriter, request *http.Request) { a.handle(r, w, request) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) {
		if r, found := routeLoneSlash(all, request); found {
			a.handle(r, w, request)
		} else {
			a.unrouted(mux, w, request)
		}
	})
}

func (a *api) handle(r route, w http.ResponseWriter, request *http.Request) {
	if err := r.serve(a, w, request); err != nil {
		a.writeProblem(w, request, err)
	}
}

func (a *api) unrouted(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{
		http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		a.writeProblem(w, r, apperr.Errorf(apperr.CodeNotFound, "there is no such route; /openapi.json lists them"))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	newProblem(http.StatusMethodNotAllowed, "method_not_allowed", "this route takes "+strings.Join(allowed, ", ")).
		write(w)
}
