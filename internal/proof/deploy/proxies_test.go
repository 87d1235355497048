package deploy_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

const (
	shop         = "/v1/tenants/shop"
	sourceSecret = "a-secret-that-the-provider-knows"
)

// subscribe gives the shop a source, and an endpoint that gets the bytes of each event as they came.
func (c *cluster) subscribe(t *testing.T) *servertest.Receiver {
	receiver := servertest.Receive(t, http.StatusOK)
	c.call(http.MethodPost, shop+"/endpoints", `{"url":"`+receiver.URL+`","body":"data"}`).expect(t, http.StatusCreated)
	c.call(http.MethodPost, shop+"/sources", `{"id":"bank","provider":"hmac","secret":"`+sourceSecret+
		`","hmac":{"header":"X_Signature"}}`).expect(t, http.StatusCreated)
	return receiver
}

func (c *cluster) postSigned(body string) answer {
	mac := hmac.New(sha256.New, []byte(sourceSecret))
	mac.Write([]byte(body))
	return send(c.client, http.MethodPost, c.url+"/in/bank", body,
		http.Header{"X_Signature": {hex.EncodeToString(mac.Sum(nil))}, "Content-Type": {"application/json"}})
}

func TestTwoNodesBehindAProxy(t *testing.T) {
	behindEachProxy(t, func(t *testing.T, c *cluster) {
		receiver := c.subscribe(t)
		t.Run("a signed webhook arrives unaltered", c.passesWebhooks(receiver))
		t.Run("a reference keeps its slashes", c.keepsEscapes)
		t.Run("the console signs in and out", c.servesConsole)
		t.Run("a node stops and no request fails", c.outlastsStop(receiver))
	})
}

func TestNodesDieBehindAProxy(t *testing.T) {
	behindEachProxy(t, func(t *testing.T, c *cluster) {
		c.subscribe(t)
		t.Run("a dead node is passed over", c.passesOverDeadNode)
		t.Run("no secret of a request is logged", c.logsNoSecret)
	})
}

func (c *cluster) passesWebhooks(receiver *servertest.Receiver) func(*testing.T) {
	padded := func(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }
	return func(t *testing.T) {
		const maxBody = 4 << 20
		for _, body := range []string{"{ \"payer\" :\t\"Ñandú \\u00e9\",\r\n \"amount\": 1.50 }", padded(maxBody)} {
			c.postSigned(body).expect(t, http.StatusOK)
			if got := receiver.Next().Body; string(got) != body {
				t.Errorf("sent %.80q, and %.80q arrived", body, got)
			}
		}
		// The refusal must be the node's, since one by the proxy would be counted nowhere. The sender may not get
		// to read the 413, because the connection is closed while it is still writing.
		c.postSigned(padded(maxBody + 1))
		servertest.Eventually(t, "the source shows the refusal", func() bool {
			return strings.Contains(c.call(http.MethodGet, shop+"/sources/bank", "").body, `"too_large"`)
		})
	}
}

func (c *cluster) keepsEscapes(t *testing.T) {
	const reference = "2027//a b"
	got := c.call(http.MethodPut, "/v1/tenants/other/orders/"+url.PathEscape(reference),
		`{"amount":1,"currency":"ARS"}`)
	if !strings.Contains(got.body, `"reference":"`+reference+`"`) {
		t.Errorf("got %d: %s", got.status, got.body)
	}
}

func (c *cluster) servesConsole(t *testing.T) {
	const page = "/console/endpoints"
	jar, err := cookiejar.New(nil)
	servertest.Must(t, err)
	browser := *c.client
	browser.Jar = jar
	open := func(path string) answer { return send(&browser, http.MethodGet, c.url+path, "", nil) }
	submit := func(path string, form url.Values) answer {
		return send(&browser, http.MethodPost, c.url+path, form.Encode(),
			http.Header{"Origin": {c.url}, "Content-Type": {"application/x-www-form-urlencoded"}})
	}

	open(open(page).expect(t, http.StatusSeeOther).header.Get("Location")).expect(t, http.StatusOK)
	signedIn := submit("/console/sign-in", url.Values{"key": {c.key}, "next": {page}}).expect(t, http.StatusSeeOther)
	cookie, err := http.ParseSetCookie(signedIn.header.Get("Set-Cookie"))
	servertest.Must(t, err)
	if next := signedIn.header.Get("Location"); !cookie.Secure || next != page {
		t.Errorf("signing in leads to %s, and the cookie's Secure is %t", next, cookie.Secure)
	}
	for range c.nodes {
		open(page).expect(t, http.StatusOK)
	}
	submit("/console/sign-out", nil).expect(t, http.StatusSeeOther)
	open(page).expect(t, http.StatusSeeOther)
}

// outlastsStop publishes without ids, so that a request which the proxy repeated would arrive twice.
func (c *cluster) outlastsStop(receiver *servertest.Receiver) func(*testing.T) {
	return func(t *testing.T) {
		var sent atomic.Int64
		var stopped atomic.Bool
		var senders sync.WaitGroup
		stop := func() { stopped.Store(true); senders.Wait() }
		defer stop()
		publish := func(data string) answer {
			return c.call(http.MethodPost, shop+"/events", `{"type":"invoice.paid","data":`+data+`}`)
		}
		for _, post := range []func(string) answer{publish, c.postSigned, publish, c.postSigned} {
			senders.Go(func() {
				for tick := time.Tick(20 * time.Millisecond); !stopped.Load(); <-tick {
					if got := post(fmt.Sprintf(`{"n":%d}`, sent.Add(1))); got.status/100 != 2 {
						t.Errorf("got %d: %s", got.status, got.body)
					}
				}
			})
		}
		awaitRequests := func() {
			enough := sent.Load() + 20
			servertest.Eventually(t, "more requests are sent", func() bool { return sent.Load() > enough })
		}
		awaitRequests()
		c.beforeStop()
		c.nodes[0].Signal(syscall.SIGTERM)
		if c.nodes[0].Wait() != 0 {
			t.Errorf("the node failed:\n%s", c.nodes[0].Log())
		}
		awaitRequests()
		if stop(); t.Failed() {
			return
		}

		arrived := map[string]bool{}
		for range sent.Load() {
			arrived[string(receiver.Next().Body)] = true
		}
		if len(arrived) != int(sent.Load()) || receiver.Unread() != 0 {
			t.Errorf("of %d events %d arrived, and then %d more", sent.Load(), len(arrived), receiver.Unread())
		}
	}
}

func (c *cluster) passesOverDeadNode(t *testing.T) {
	c.nodes[1].Kill()
	// A POST can fail on a kept connection whose end the proxy has yet to notice. A GET is repeated, so these go first.
	for range 20 {
		c.call(http.MethodGet, shop+"/endpoints", "").expect(t, http.StatusOK)
	}
	for i := range 20 {
		c.postSigned(fmt.Sprintf(`{"after_crash":%d}`, i)).expect(t, http.StatusOK)
	}
}

// logsNoSecret needs a request that fails, since that is when a proxy says most about one.
func (c *cluster) logsNoSecret(t *testing.T) {
	const token = "a-token-of-the-provider"
	for _, node := range c.nodes {
		node.Kill()
	}
	got := send(c.client, http.MethodPut, c.url+"/in/bank?token="+token, "{}", http.Header{"X-Token": {token}})
	if got.status < http.StatusBadGateway {
		t.Fatalf("without nodes the proxy answers %d: %s", got.status, got.body)
	}
	servertest.Eventually(t, "the request is logged", func() bool {
		return strings.Contains(c.proxyLogs(t), http.MethodPut)
	})
	if logs := c.proxyLogs(t); strings.Contains(logs, token) {
		t.Errorf("the token is in the logs:\n%s", logs)
	}
}
