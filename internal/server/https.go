package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/alert"
	"github.com/chasqui-hooks/chasqui/internal/certificate"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// httpsEvery is how often a node looks for a new certificate, and tries again for a port that it could not have.
const httpsEvery = 2 * time.Second

// HTTPS is how a node serves HTTPS itself. The certificate comes from the files if there are any, and else by ACME.
type HTTPS struct {
	Listen            string
	HTTPListen        string // for redirects and the authority's challenge; empty for none
	Domain            string
	Directory         *url.URL // of the ACME authority
	CertFile, KeyFile string
}

// port is a public address. One that cannot be had does not stop the node, whose deliveries do not need it.
type port struct {
	flag, address string
	handler       http.Handler
	tls           *tls.Config            // nil for plain HTTP
	failure       atomic.Pointer[string] // nil once it is open
	stop          func()                 // nil until then
}

// front is the node's HTTPS.
type front struct {
	secure, plain *port // plain is nil without an HTTPListen
	current       *certificate.Current
	refresh       func(context.Context)
	looking       sync.Mutex
}

// startHTTPS comes before the chores start, since those ask the front for its conditions.
func (s *Server) startHTTPS(ctx context.Context, handler http.Handler, userAgent string) error {
	config, settings := s.config, s.config.HTTPS
	if settings == nil {
		return nil
	}
	// HTTP/2 is not offered, so that the limits and timeouts of a connection are the same as behind a proxy.
	secure := &tls.Config{MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"}}
	f := &front{secure: &port{flag: "--https-listen", address: settings.Listen, handler: handler, tls: secure}}
	plain := http.NewServeMux()
	plain.HandleFunc("/", s.redirectToHTTPS)
	challenged := f.secure
	if settings.HTTPListen != "" {
		f.plain = &port{flag: "--http-listen", address: settings.HTTPListen, handler: plain}
		challenged = f.plain
	}
	if settings.CertFile != "" {
		files := &certificate.Files{
			ChainFile: settings.CertFile, KeyFile: settings.KeyFile, Domain: settings.Domain, Log: config.Log,
		}
		if err := files.Load(config.now()); err != nil {
			return err
		}
		f.current, secure.GetCertificate = &files.Current, files.Get
		f.refresh = func(context.Context) { files.Refresh(config.now()) }
	} else {
		transports := outbound.NewOperatorTransports(config.Policy.Proxy, config.Roots)
		transport := transports.For(outbound.Target{URL: settings.Directory, Env: webhook.Live})
		keeper := &certificate.Keeper{
			Domain: settings.Domain, Directory: settings.Directory.String(), OverTLS: f.plain == nil, Store: s.Store,
			Client: &http.Client{Transport: transport}, UserAgent: userAgent, Log: config.Log,
		}
		keeper.Refresh(ctx, false) // A restarted node has its certificate before its first visitor.
		plain.HandleFunc(certificate.ChallengeRoute, keeper.AnswerChallenge)
		secure.NextProtos = append(secure.NextProtos, certificate.ChallengeProtocol)
		f.current, secure.GetCertificate = &keeper.Current, keeper.Get
		f.refresh = func(ctx context.Context) { keeper.Refresh(ctx, challenged.stop != nil) }
	}
	s.front = f
	s.onStop(func() {
		var closing sync.WaitGroup
		for _, p := range f.ports() {
			if p.stop != nil {
				closing.Go(p.stop)
			}
		}
		closing.Wait()
	})
	s.openPorts()
	s.onStop(alert.Repeat(httpsEvery, config.Log, s.RunHTTPS))
	return nil
}

func (f *front) ports() []*port {
	if f.plain == nil {
		return []*port{f.secure}
	}
	return []*port{f.secure, f.plain}
}

// RunHTTPS opens the ports and refreshes the certificate, as the timer does. Tests call it when they have moved the
// clock or changed the files.
func (s *Server) RunHTTPS(ctx context.Context) {
	s.front.looking.Lock()
	defer s.front.looking.Unlock()
	s.openPorts()
	s.front.refresh(ctx)
}

func (s *Server) openPorts() {
	for _, p := range s.front.ports() {
		if p.stop != nil {
			continue
		}
		listener, err := net.Listen("tcp", p.address)
		if err != nil {
			if cause := p.explain(err); p.failure.Swap(&cause) == nil {
				s.config.Log.Error("a port cannot be opened; deliveries go on, and it is tried again", "cause", cause)
			}
			continue
		}
		if p.tls != nil {
			listener = tls.NewListener(listener, p.tls)
		}
		// Scanners fail handshakes on a public port all day, which would bury the warnings that matter.
		p.stop = s.serve(listener, s.loggingPanics(p.handler), slog.LevelDebug)
		p.failure.Store(nil)
		s.config.Log.Info("listening for "+p.flag, "address", listener.Addr().String())
	}
}

// loggingPanics keeps a handler's panic in the log of a port whose other messages are only for debugging.
func (s *Server) loggingPanics(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause != nil {
				if err, _ := cause.(error); !errors.Is(err, http.ErrAbortHandler) {
					s.config.Log.Error("a request failed with an internal error", "error", cause,
						"stack", string(debug.Stack()))
				}
				panic(http.ErrAbortHandler)
			}
		}()
		next.ServeHTTP(w, r)
	})
}

func (p *port) explain(err error) string {
	cause := err.Error()
	switch {
	case errors.Is(err, syscall.EADDRINUSE) && p.tls == nil:
		cause = "another program has that port; stop it, or give --http-listen off"
	case errors.Is(err, syscall.EADDRINUSE):
		cause = "another program has that port; stop it, or make it the proxy in front of --listen"
	case errors.Is(err, syscall.EACCES):
		cause = "this user may not open that port; give the server CAP_NET_BIND_SERVICE, or a port above 1023"
	}
	return fmt.Sprintf("%s %s: %s", p.flag, p.address, cause)
}

// redirectToHTTPS sends browsers on, and refuses programs. One that followed a redirect would seem to work, and would
// go on sending its key or its webhooks in the clear.
func (s *Server) redirectToHTTPS(w http.ResponseWriter, r *http.Request) {
	origin := s.config.PublicURL
	if origin == "" {
		_, port, _ := net.SplitHostPort(s.config.HTTPS.Listen)
		origin = "https://" + strings.TrimSuffix(net.JoinHostPort((&url.URL{Host: r.Host}).Hostname(), port), ":443")
	}
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	hasSecret := r.Header.Get("Authorization") != "" || r.URL.Query().Has("token")
	if !isRead || hasSecret || strings.HasPrefix(r.URL.Path, "/v1/") || strings.HasPrefix(r.URL.Path, "/in/") {
		refusal := "Nothing is accepted over plain HTTP. Use " + origin + ", and replace any key that you sent here."
		http.Error(w, refusal, http.StatusForbidden)
		return
	}
	http.Redirect(w, r, origin+r.URL.RequestURI(), http.StatusFound)
}

// conditions returns what is wrong with HTTPS, without an environment.
func (f *front) conditions(now time.Time) (found []store.Condition) {
	status := f.current.Status(now)
	var causes []string
	for _, p := range f.ports() {
		if failure := p.failure.Load(); failure != nil {
			causes = append(causes, *failure)
		}
	}
	expiry := status.Expiry.UTC().Format(time.RFC3339)
	if !status.Valid && !status.Expiry.IsZero() {
		causes = append(causes, "the certificate expired at "+expiry)
	}
	if status.Failure != "" {
		causes = append(causes, status.Failure)
	}
	detail := strings.Join(causes, "; ")
	switch isDown := !status.Valid || f.secure.failure.Load() != nil; {
	case isDown && detail == "":
		found = append(found, store.Condition{Kind: webhook.ProblemHTTPSDown, Detail: "no certificate has come yet"})
	case isDown:
		found = append(found, store.Condition{Kind: webhook.ProblemHTTPSDown, Detail: detail, IsFinal: true})
	case detail != "":
		found = append(found, store.Condition{Kind: webhook.ProblemHTTPSAtRisk, Detail: detail})
	}
	if status.Valid && status.IsExpiring {
		found = append(found, store.Condition{Kind: webhook.ProblemHTTPSExpiring, Detail: expiry, IsFinal: true})
	}
	return found
}
