package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/tool/courier"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// laptop is a developer with a key of the tenant acme, and a handler.
type laptop struct {
	terminalUser
	handler *servertest.Receiver
	secret  string
}

func (p platform) laptop(scope webhook.Scope) laptop {
	handler, secret := servertest.Receive(p.t, http.StatusNoContent), signing.NewSecret()
	key := p.node.NewKey(webhook.Tenant{Env: webhook.Live, ID: "acme"}, scope).Token
	return laptop{p.with("--key", key, "--forward", handler.URL, "--secret", secret), handler, secret}
}

func (l laptop) gets(ids ...string) {
	l.t.Helper()
	for _, id := range ids {
		equal(l.t, "the next event", nextSigned(l.t, l.handler, l.secret).ID, id)
	}
}

var resumeFlag = regexp.MustCompile(`To go on from here, add (.+)`)

func TestForwardingLeavesNoGapOverRestartsOfEitherSide(t *testing.T) {
	db, address := filepath.Join(t.TempDir(), "chasqui.db"), servertest.FreeAddress(t)
	var l laptop
	var tail *background
	t.Run("first server", func(sub *testing.T) {
		p := platformOn(sub, db, func(c *server.Config) { c.Listen = address })
		p.t = t
		p.publish("acme", numbered(3)...)
		l = p.laptop(webhook.ScopeRead)
		tail = l.start("events tail")
		tail.await("Forwarding the events of acme")
		p.publish("acme", paid("evt_a", "pay_1"), paid("evt_b", "pay_1"))
		l.gets("evt_a", "evt_b")
	})
	tail.await("Waiting for the server")
	t.Run("server out of reach", func(t *testing.T) { platformOn(t, db).publish("acme", paid("evt_c", "pay_1")) })
	p := platformOn(t, db, func(c *server.Config) { c.Listen = address })
	l.gets("evt_c")
	tail.await("evt_c")
	equal(t, "exit code", tail.stop(), 0)

	p.publish("acme", paid("evt_d", "pay_1"))
	l.start("events tail " + resumeFlag.FindStringSubmatch(tail.err.String())[1])
	l.gets("evt_d")
	equal(t, "repeats", l.handler.Unread(), 0)
}

func TestForwardingHoldsAnEventUntilTheHandlerTakesIt(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop(webhook.ScopeRead)
	l.handler.Status.Store(http.StatusInternalServerError)
	p.publish("acme", numbered(2)...)
	tail := l.start("events tail --since 1h")
	l.gets("evt_1")
	tail.await("evt_1 got 500. Trying again")
	tail.stop()
	for l.handler.Unread() > 0 {
		l.gets("evt_1")
	}

	tail = l.start("events tail " + resumeFlag.FindStringSubmatch(tail.err.String())[1])
	l.gets("evt_1")
	l.handler.Status.Store(http.StatusOK)
	tail.await("evt_2")
	for nextSigned(t, l.handler, l.secret).ID == "evt_1" {
		continue
	}
	has(t, tail.out.String(), "evt_1 t got 200 (--after ", "evt_2 t got 200")

	l.handler.Status.Store(http.StatusBadRequest)
	impatient := l.start("events tail --since 1h --tries 1")
	l.gets("evt_1", "evt_2")
	impatient.await("Passing over evt_2")
}

func TestTheLastPositionPrintedLeavesNoGapAfterAKill(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop(webhook.ScopeRead)
	p.publish("acme", numbered(1)...)
	l.handler.Status.Store(http.StatusInternalServerError)
	tail := l.start("events tail")
	tail.await("Forwarding the events of acme")
	p.publish("acme", paid("evt_a", "pay_1"), paid("evt_b", "pay_1"))
	tail.await("evt_a got 500")
	printed := regexp.MustCompile(`--after \S+`).FindAllString(tail.err.String(), -1)
	tail.stop()

	l = p.laptop(webhook.ScopeRead)
	l.start("events tail " + printed[len(printed)-1])
	l.gets("evt_a", "evt_b")
}

func TestARetractedEventIsNotForwarded(t *testing.T) {
	p, handler := newPlatform(t), servertest.Receive(t, http.StatusOK)
	p.publish("acme", numbered(2)...)
	p.ok("retract --since 1h --ids evt_1 --reason deploy")
	operator := p.with("--tenant", "acme", "--forward", handler.URL, "--secret", signing.NewSecret())
	has(t, operator.fails("events replay evt_1"), "evt_1 was retracted")
	p.laptop(webhook.ScopeRead).fails("events replay evt_1")
	operator.start("events tail --since 1h")
	equal(t, "the first event sent", handler.Next().ID, "evt_2")
}

func TestAHandlerThatIsDownIsAskedEverMoreSlowlyAndUsesUpNoTries(t *testing.T) {
	address, secret := servertest.FreeAddress(t), signing.NewSecret()
	handler, err := newCourier("forward", "http://"+address, secret, webhook.Duration(servertest.Patience))
	servertest.Must(t, err)
	defer handler.Close()
	signer, err := courier.NewSigner(secret)
	servertest.Must(t, err)
	var gaps []time.Duration
	r := relay{
		feed:    &follower{session: &session{printer: printer{Streams: Streams{Err: io.Discard}}}},
		handler: &forwarder{handler, signer}, tries: 1,
	}
	r.wait = func(_ context.Context, gap time.Duration) {
		if gaps = append(gaps, gap); len(gaps) == 7 {
			socket, err := net.Listen("tcp", address)
			servertest.Must(t, err)
			up := &httptest.Server{
				Listener: socket,
				Config:   &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})},
			}
			up.Start()
			t.Cleanup(up.Close)
		}
	}
	got, err := r.sendUntilTaken(t.Context(), "evt_1", []byte("{}"))
	servertest.Must(t, err)
	equal(t, "status and waits", fmt.Sprint(got.Status, gaps), "200 [500ms 1s 2s 4s 8s 10s 10s]")
}

func TestForwardingOfErasedEventsAndUnderOtherKeys(t *testing.T) {
	p := newPlatform(t)
	l := p.laptop(webhook.ScopeRead)
	p.publish("acme", numbered(2)...)
	p.ok("events erase evt_1 --reason asked")
	tail := l.start("events tail --since 1h")
	l.gets("evt_2")
	has(t, tail.out.String(), "evt_1 t (erased) not sent")
	has(t, l.fails("events replay evt_1"), "has been erased")

	provider := p.withBank()
	provider.payments["p1"] = `{"id":"p1","status":"approved"}`
	p.ok("watches add pay p1")
	reconciled := l.handler.Next().ID
	p.ok("events erase --reason asked", reconciled)
	l.ok("events replay", reconciled)
	has(t, string(l.handler.Next().Body), `"state":"paid"`, `"erased":true`)

	support := p.laptop(webhook.ScopeSupport)
	for _, command := range []string{"events tail", "events replay evt_2"} {
		has(t, support.fails(command), "a support key is not shown")
	}
	equal(t, "requests", support.handler.Unread(), 0)
	has(t, p.fails("events tail --tries 1"), "--tries: applies only with --forward")
	lacks(t, l.fails("events tail --after nonsense"), "To go on")
}

func TestReplayForwardsTheSameBytesAndChangesNothing(t *testing.T) {
	p, production := newPlatform(t), servertest.Receive(t, http.StatusOK)
	l := p.laptop(webhook.ScopeRead)
	p.ok("endpoints create --tenant acme", production.URL)
	p.node.Do(http.MethodPost, "/v1/tenants/acme/events",
		"{\"id\":\"evt_1\",\"type\":\"t\",\"data\":{ \"a\" :\n 1.50, \"b\":\"<\\u00e9\u2028>\" }}")
	delivered := production.Next().Body
	p.until("events list --status succeeded", "evt_1")
	stored := func() []string { return []string{p.ok("audit --json"), p.ok("events show evt_1 --json")} }
	before := stored()

	has(t, l.ok("events replay evt_1"), "evt_1 t got 204")
	equal(t, "body", string(nextSigned(t, l.handler, l.secret).Body), string(delivered))
	l.handler.Status.Store(http.StatusInternalServerError)
	has(t, l.fails("events replay evt_1"), "did not take evt_1")
	has(t, l.fails("events replay evt_1 --reason why"), "neither --endpoint nor --reason")
	has(t, p.fails("events replay evt_1 --secret "+l.secret), "--secret: applies only with --forward")
	if after := stored(); !slices.Equal(before, after) || production.Unread() > 0 {
		t.Errorf("the server changed from\n%s\nto\n%s", before, after)
	}
}

func TestAFollowerGoesPastWhatCannotBeReadAndSaysSo(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("after") {
		case "removed":
			http.Error(w, `{"detail":"gone","next":"damaged"}`, http.StatusGone)
		case "damaged":
			http.Error(w, `{"detail":"the event evt_1 cannot be read","next":"whole"}`, http.StatusInternalServerError)
		case "whole":
			fmt.Fprint(w, `{"data":[{"id":"evt_2"}],"cursors":["end"],"next":"end"}`)
		default:
			fmt.Fprint(w, `{"data":[],"next":"end"}`)
		}
	}))
	t.Cleanup(api.Close)
	tail := local(t).start("events tail --tenant acme --key chq_test_1 --after removed --url " + api.URL)
	tail.await("evt_2")
	has(t, tail.err.String(), "Retention has removed", "Going past an event: the event evt_1")
}
