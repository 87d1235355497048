package server_test

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	neturl "net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const chatPath = "/botSECRET/sendMessage?chat_id=-100"

// chatRig is a chat and a monitor, for nodes on a clock that stands still.
type chatRig struct {
	t       *testing.T
	clock   *clock
	log     servertest.Output
	chatURL string
	monitor *servertest.Receiver

	mu     sync.Mutex
	texts  []string
	answer http.HandlerFunc // nil takes the message
}

func newChatRig(t *testing.T) *chatRig {
	r := &chatRig{t: t, clock: newClock(), monitor: servertest.Receive(t, http.StatusOK)}
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var body map[string]string
		if err := json.NewDecoder(request.Body).Decode(&body); err != nil || len(body) != 1 ||
			request.RequestURI != chatPath || request.Header.Get("Content-Type") != "application/json" {
			t.Errorf("the chat got %s %s with %v: %v", request.Method, request.RequestURI, body, err)
		}
		r.mu.Lock()
		r.texts = append(r.texts, body["text"])
		answer := r.answer
		r.mu.Unlock()
		if answer != nil {
			answer(w, request)
		}
	}))
	t.Cleanup(chat.Close)
	r.chatURL = chat.URL + chatPath
	return r
}

func (r *chatRig) answerWith(answer http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

// start runs a node that alerts. It has no --allow-network, which the operator's own URLs do not need.
func (r *chatRig) start(db string, options ...func(*server.Config)) *servertest.Node {
	return servertest.Start(r.t, db, append([]func(*server.Config){r.clock.install, func(c *server.Config) {
		c.AlertURL, c.PublicURL, c.Policy.Allowed = r.parse(r.chatURL), "https://hooks.example", nil
		c.Log = slog.New(slog.NewTextHandler(&r.log, nil))
	}}, options...)...)
}

func (r *chatRig) withHeartbeat(c *server.Config) { c.HeartbeatURL = r.parse(r.monitor.URL) }

func (r *chatRig) parse(text string) *neturl.URL {
	address, err := neturl.Parse(text)
	servertest.Must(r.t, err)
	return address
}

// after lets time pass and the nodes look at once. Each of them that sends must say what is wanted, and "" is silence.
func (r *chatRig) after(d time.Duration, want string, messages int, nodes ...*servertest.Node) {
	r.t.Helper()
	r.clock.set(r.clock.now().Add(d))
	var looking sync.WaitGroup
	for _, n := range nodes {
		looking.Go(func() { n.RunAlerts(r.t.Context()) })
	}
	looking.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.texts) != messages || strings.Count(strings.Join(r.texts, "\x00"), want) < messages {
		r.t.Fatalf("the chat got %q, want %d with %q", r.texts, messages, want)
	}
	r.texts = nil
}

// expectBeats checks how many heartbeats have come since it was last called.
func (r *chatRig) expectBeats(want int) {
	r.t.Helper()
	if got := r.monitor.Unread(); got != want {
		r.t.Fatalf("the monitor got %d heartbeats, want %d", got, want)
	}
	for range want {
		r.monitor.Next()
	}
}

func holdLive(n *servertest.Node) { n.Do(http.MethodPut, "/v1/hold", `{"reason":"ask @everyone"}`) }

func TestAlertsFollowAProblemOverARestart(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newChatRig(t)
		n := r.start(db)
		n.As(n.NewKey(webhook.Tenant{Env: webhook.Test}, webhook.ScopeFull).Token).Do(http.MethodPut, "/v1/hold", `{}`)
		r.after(time.Hour, "", 0, n)
		holdLive(n)
		r.after(0, "https://hooks.example (live): 1 new problem.\n• Deliveries are on hold: ask ＠everyone.", 1, n)

		servertest.Must(t, n.Stop())
		n = r.start(db)
		r.after(time.Hour, "", 0, n)
		r.after(23*time.Hour, "a reminder of 1 open problem", 1, n)
		n.Do(http.MethodDelete, "/v1/hold", nil)
		r.after(time.Minute, "", 0, n)
		r.after(5*time.Minute, "all is well again", 1, n)
		r.after(48*time.Hour, "", 0, n)
	})
}

func TestAlertThatTheChatRefusesIsTriedAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newChatRig(t)
		n := r.start(db)
		r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "600")
			http.Error(w, chatPath, http.StatusTooManyRequests)
		})
		holdLive(n)
		r.after(0, "on hold", 1, n)
		r.after(9*time.Minute, "", 0, n)
		r.answerWith(http.RedirectHandler("/SECRET/login", http.StatusFound).ServeHTTP)
		r.after(time.Minute, "on hold", 1, n)
		r.answerWith(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		r.after(time.Minute, "on hold", 1, n)
		r.answerWith(nil)
		r.after(2*time.Minute, "on hold", 1, n)
		r.after(time.Hour, "", 0, n)
		if lines := r.log.LinesWith("alert was not delivered"); len(lines) != 3 || len(r.log.LinesWith("SECRET")) > 0 {
			t.Errorf("the log has %q", r.log.LinesWith(""))
		}
	})
}

func TestAlertIsSentOnceOverAllNodes(t *testing.T) {
	t.Parallel()
	r, db := newChatRig(t), testdb.Database(t)
	a, b, without := r.start(db), r.start(db), r.start(db, func(c *server.Config) { c.AlertURL = nil })
	for range 5 {
		holdLive(without)
		r.after(time.Hour, "on hold", 1, a, b, without)
		without.Do(http.MethodDelete, "/v1/hold", nil)
		r.after(time.Minute, "", 0, a, b, without)
		r.after(5*time.Minute, "all is well", 1, a, b, without)
	}
}

func TestAlertOfANodeThatNeverFinishesIsSentByAnother(t *testing.T) {
	t.Parallel()
	r, db := newChatRig(t), testdb.Database(t)
	a, b := r.start(db), r.start(db)
	r.after(0, "", 0, a, b)
	arrived, release := make(chan struct{}), make(chan struct{})
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		r.answerWith(nil)
		close(arrived)
		<-release
		w.WriteHeader(http.StatusBadGateway)
	})
	holdLive(a)
	var stuck sync.WaitGroup
	stuck.Go(func() { a.RunAlerts(t.Context()) })
	finish := sync.OnceFunc(func() { close(release); stuck.Wait() })
	defer finish()
	<-arrived
	r.after(0, "on hold", 1)
	r.after(time.Minute, "", 0, b)
	r.after(time.Minute, "on hold", 1, b)
	finish()
	r.after(time.Hour, "", 0, a, b)
}

func TestAlertComesFromEachNodeWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	cluster, err := testdb.NewCluster("fsync=off")
	testdb.Check(t, err)
	t.Cleanup(func() { _ = cluster.Close() })
	r := newChatRig(t)
	a, b := r.start(cluster.URL, r.withHeartbeat), r.start(cluster.URL)
	r.monitor.Next()

	servertest.Must(t, cluster.Crash())
	r.after(0, "", 0, a, b)
	r.after(time.Minute, "The database takes no events", 2, a, b)
	r.after(time.Hour, "", 0, a, b)
	r.expectBeats(0)

	servertest.Must(t, cluster.Start())
	servertest.Eventually(t, "the heartbeat resumes", func() bool {
		a.RunAlerts(t.Context())
		return r.monitor.Unread() > 0 && b.Store.Ping(t.Context()) == nil
	})
	r.after(0, "", 0, a, b)
	r.after(5*time.Minute, "works again, and all is well", 2, a, b)
}

func TestHeartbeatStopsForALongHoldAndADrain(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newChatRig(t)
		n := r.start(db, r.withHeartbeat, func(c *server.Config) { c.AlertURL = nil })
		r.monitor.Next()
		holdLive(n)
		r.after(time.Minute, "", 0, n)
		r.expectBeats(1)
		r.after(failingAfter, "", 0, n)
		r.expectBeats(0)
		n.Do(http.MethodDelete, "/v1/hold", nil)
		r.after(time.Minute, "", 0, n)
		r.expectBeats(1)
		n.Drain()
		r.after(time.Minute, "", 0, n)
		r.expectBeats(0)
	})
}

func TestAlertGoesRoundADeadProxyAndTheHeartbeatDoesNot(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		locked := servertest.Receive(t, http.StatusProxyAuthRequired)
		proxy, err := outbound.ParseProxy(locked.URL)
		servertest.Must(t, err)
		r := newChatRig(t)
		n := r.start(db, r.withHeartbeat, func(c *server.Config) { c.Policy.Proxy = proxy })
		holdLive(n)
		r.after(0, "on hold", 1, n)
		r.expectBeats(0)
		servertest.Eventually(t, "the log blames the proxy", func() bool {
			return strings.Contains(strings.Join(r.log.LinesWith("no heartbeat"), ""), "egress proxy")
		})
	})
}

func TestAlertCanBeTested(t *testing.T) {
	onBoth(t, func(t *testing.T, db string) {
		r := newChatRig(t)
		n := r.start(db)
		n.Do(http.MethodPost, "/v1/alerts/test", nil)
		r.after(0, "this is a test", 1, n)
		r.answerWith(http.NotFound)
		refusal := n.Refused(http.StatusConflict, http.MethodPost, "/v1/alerts/test", nil)
		if !strings.Contains(refusal.Detail, "HTTP 404") || strings.Contains(refusal.Detail, "SECRET") {
			t.Errorf("the refusal is %+v", refusal)
		}
	})
}

func TestHeartbeatStopsWhileWritersAreStuck(t *testing.T) {
	t.Parallel()
	r, db := newChatRig(t), testdb.Database(t)
	n := r.start(db, r.withHeartbeat, func(c *server.Config) { c.AlertURL = nil })
	r.monitor.Next()
	other, err := pgx.Connect(t.Context(), db)
	servertest.Must(t, err)
	defer other.Close(t.Context())
	_, err = other.Exec(t.Context(), "BEGIN; SELECT * FROM lanes ORDER BY lane FOR UPDATE")
	servertest.Must(t, err)
	n.Refused(http.StatusServiceUnavailable, http.MethodPost, shop+"/events", approved)
	servertest.Eventually(t, "the heartbeat stops", func() bool {
		n.RunAlerts(t.Context())
		return strings.Contains(strings.Join(r.log.LinesWith("no heartbeat"), ""), "held a lane")
	})

	_, err = other.Exec(t.Context(), "ROLLBACK")
	servertest.Must(t, err)
	servertest.Eventually(t, "the heartbeat resumes", func() bool {
		n.RunAlerts(t.Context())
		return len(r.log.LinesWith("heartbeat has resumed")) > 0
	})
}
