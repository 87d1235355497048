// Package server wires the parts of a node together, and starts and stops them in order.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/alert"
	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/console"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/lib/fair"
	"github.com/chasqui-hooks/chasqui/internal/lib/version"
	"github.com/chasqui-hooks/chasqui/internal/metrics"
	"github.com/chasqui-hooks/chasqui/internal/node"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/outbox"
	"github.com/chasqui-hooks/chasqui/internal/service"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/tracing"
)

const (
	readyTimeout = 2 * time.Second
	// shutdownTimeout is how long requests have to finish at a stop.
	shutdownTimeout = 15 * time.Second
)

// Server is a running node.
type Server struct {
	URL, MetricsURL string
	Store           *store.Store
	ResponseMemory  *fair.Pool // the memory for the responses of the API and the console

	config    Config
	metrics   *metrics.Metrics
	node      *node.Node
	outbox    *outbox.Outbox   // nil if the node reads none
	chat      *alert.Chat      // nil without an AlertURL
	heartbeat *alert.Heartbeat // nil without a HeartbeatURL
	front     *front           // nil without HTTPS
	keyFile   *keyFile         // nil if the operator gives the master key
	startedAt time.Time
	isUsed    atomic.Bool // The database is known to have had an API key.
	stopping  atomic.Bool
	endWaits  func()         // answers the requests that wait for news in a feed
	stopSteps []func() error // the steps of Stop, which runs them in reverse order
	stop      func() error
}

// Start opens the database, starts delivering and listens.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config.withDefaults(), metrics: metrics.New(), endWaits: func() {}}
	s.startedAt = config.now()
	s.metrics.WatchProxy(config.Policy.Proxy)
	s.stop = sync.OnceValue(s.unwind)
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Drain makes /readyz fail, so that a load balancer turns away from the node, and answers the requests that wait for
// news in a feed, which would hold up the stop. All else goes on until Stop.
func (s *Server) Drain() {
	s.stopping.Store(true)
	s.endWaits()
}

// Stop stops taking work, lets the attempts in flight finish, records them and closes the database.
func (s *Server) Stop() error { return s.stop() }

// RunChores does at once all that the node otherwise does on timers. Tests call it when they have moved the clock.
func (s *Server) RunChores(ctx context.Context) error { return s.node.RunChores(ctx) }

func (s *Server) unwind() (err error) {
	s.Drain()
	for _, undo := range slices.Backward(s.stopSteps) {
		err = errors.Join(err, undo())
	}
	return err
}

func (s *Server) onStop(undo func()) {
	s.stopSteps = append(s.stopSteps, func() error { undo(); return nil })
}

func (s *Server) start(ctx context.Context) (err error) {
	tracer := tracing.Start(s.config.Log)
	// Steps run in reverse order, so the tracer stops last, when every span has ended.
	s.onStop(tracer.Stop)
	if err := s.openStore(ctx); err != nil {
		return err
	}
	if err := s.holdIfAsked(ctx); err != nil {
		return err
	}
	config := s.config
	files := openFileLimit()
	share := divideSockets(files)
	if share.attempts < node.MaxAttempts {
		config.Log.Info("the limit of open files allows fewer attempts at once; raise it with ulimit -n", "files",
			files, "attempts", share.attempts)
	}
	transports := outbound.NewTransports(config.Policy, config.Roots, share.idle)
	userAgent := "Chasqui/" + version.Number()
	s.onStop(transports.Close)
	// The error is ignored, because these counts are only shown, and no rule depends on them.
	s.onStop(func() { _ = s.Store.SaveTallies(context.Background()) })
	s.onStop(func() { _ = s.Store.SaveKeyUses(context.Background()) })

	providers := node.ProviderClient{Transports: transports, Timeout: config.Timeout.Std(), UserAgent: userAgent}
	world := node.RealWorld{
		Sender: outbound.Sender{Transports: transports, UserAgent: userAgent}, Providers: providers, Log: config.Log,
	}
	s.node = node.New(s.Store, node.Options{
		World: tracer.World(world), Log: config.Log, Retention: config.Retention, StateRetention: config.StateRetention,
		Attempts: share.attempts, Conditions: s.conditions,
	})
	s.onStop(s.node.Stop)
	s.prepareAlerts(userAgent)

	operations := service.New(s.Store, s.node, node.Prober{Store: s.Store, ProviderClient: providers}, config.Policy)
	operations.Trace(tracer)
	operations.SetChat(s.chat)
	operations.SetPublicURL(config.PublicURL)
	operations.LimitTenants(config.TenantRate, config.now)
	if err := s.readOutbox(operations); err != nil {
		return err
	}
	s.ResponseMemory = api.NewResponseMemory()
	pages := console.Options{
		Service: operations, ResponseMemory: s.ResponseMemory, PublicURL: config.PublicURL, Brand: config.Brand,
		FrameOrigins: config.FrameOrigins, Now: config.now, Log: config.Log,
	}
	mux := http.NewServeMux()
	console.Mount(mux, pages)
	api.Mount(mux, api.Options{
		Service: operations, Ready: s.ready, MaxBody: config.MaxBody, ResponseMemory: s.ResponseMemory,
		PortalURL: pages.PortalURL, Log: config.Log,
		Inbox: &service.Inbox{
			Store: s.Store, Node: s.node, Client: providers.Client, Now: config.now, OnRefusal: s.metrics.Refused,
			Tracer: tracer,
		},
	})
	if err := s.listenAll(ctx, api.TidyInboxPath(mux), userAgent); err != nil {
		return err
	}

	s.node.StartChores()
	s.onStop(s.node.StopChores)
	s.hearOtherNodes()
	s.watchFeeds()
	s.startAlerts()
	s.onStop(s.node.StopAttempts)
	return nil
}

// hearOtherNodes polls at once whenever another node says that it has left work. The regular poll finds the
// same work, so a failure to listen only costs time.
func (s *Server) hearOtherNodes() {
	ctx, cancel := context.WithCancel(context.Background())
	var listening sync.WaitGroup
	listening.Go(func() {
		for ctx.Err() == nil {
			_ = s.Store.Listen(ctx, s.node.PollNow)
			select {
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	})
	s.onStop(listening.Wait)
	s.onStop(cancel)
}

func (s *Server) watchFeeds() {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { s.Store.WatchFeeds(ctx) })
	s.endWaits = cancel
	s.onStop(watching.Wait)
}

func (s *Server) listenAll(ctx context.Context, handler http.Handler, userAgent string) (err error) {
	if s.config.MetricsListen != "" {
		scrapes := http.NewServeMux()
		scrapes.Handle("GET /metrics", s.metrics.Handler(s.Store))
		if s.MetricsURL, err = s.listen(s.config.MetricsListen, scrapes); err != nil {
			return fmt.Errorf("--metrics-listen: %w", err)
		}
	}
	if s.URL, err = s.listen(s.config.Listen, handler); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	return s.startHTTPS(ctx, handler, userAgent)
}

func (s *Server) listen(address string, handler http.Handler) (url string, err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	s.onStop(s.serve(listener, handler, slog.LevelWarn))
	return "http://" + listener.Addr().String(), nil
}

// serve answers requests until it is stopped. What net/http has to say is logged at the given level.
func (s *Server) serve(listener net.Listener, handler http.Handler, level slog.Level) (stop func()) {
	server := &http.Server{
		Handler:           s.closingWhenDrained(handler),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       75 * time.Second, // longer than a load balancer's usual 60 s
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), level),
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.config.Log.Error("the listener failed", "address", listener.Addr().String(), "error", err)
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			// This cuts off requests that are still running. Their clients got no response, and so have not been told
			// that their events are stored.
			_ = server.Close()
		}
		<-served
	}
}

// closingWhenDrained tells clients not to reuse their connections to a node that is about to stop.
// SetKeepAlivesEnabled would also close the idle ones, on which a request may be on its way.
func (s *Server) closingWhenDrained(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.stopping.Load() {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) ready(ctx context.Context) error {
	if s.stopping.Load() {
		return apperr.Errorf(apperr.CodeUnavailable, "the server is stopping")
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.ReadyTimeout)
	defer cancel()
	return s.Store.Ping(ctx)
}

// readOutbox starts reading the application's outbox, if there is one.
func (s *Server) readOutbox(operations *service.Service) error {
	if s.config.Outbox == "" {
		return nil
	}
	reader, err := outbox.Start(outbox.Options{
		URL: s.config.Outbox, MaxEvent: s.config.MaxBody, Check: operations.CheckEntries, Submit: s.node.Submit,
		Ready: s.ready, Log: s.config.Log,
	})
	if err != nil {
		return err
	}
	s.outbox = reader
	s.onStop(reader.Stop)
	s.metrics.WatchOutbox(reader)
	return nil
}
