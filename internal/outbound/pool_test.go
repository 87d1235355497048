package outbound

import (
	"bufio"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func (p *pool) size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.idle)
}

// visitor plays requests against a pool of 10, without sockets.
type visitor struct {
	*pool
	dialer dialer
	clock  time.Time
}

func newVisitor() *visitor {
	v := &visitor{pool: newPool(10)}
	v.now = func() time.Time { return v.clock }
	return v
}

func (v *visitor) open(tenant string, host int) {
	v.add(&connection{Conn: &net.TCPConn{}, route: v.routeTo(host)}, webhook.Tenant{ID: tenant})
}

func (v *visitor) routeTo(host int) route { return route{dialer: &v.dialer, address: fmt.Sprint(host)} }

// visit makes a request to each of so many hosts, and returns how many found a connection. Without a tenant, each host
// has its own.
func (v *visitor) visit(tenant string, first, hosts int) (reused int) {
	for host := first; host < first+hosts; host++ {
		if v.take(v.routeTo(host), v.clock) != nil {
			reused++
		}
		v.open(cmp.Or(tenant, fmt.Sprint(host)), host)
	}
	return reused
}

func TestFullPoolServesHostsThatTakeTurns(t *testing.T) {
	v := newVisitor()
	v.visit("", 0, 30)
	if reused := v.visit("", 0, 30); reused != 10 || v.size() != 10 {
		t.Errorf("%d connections were reused, and %d are kept", reused, v.size())
	}
}

func TestFullPoolFollowsTheBusyHosts(t *testing.T) {
	v := newVisitor()
	v.visit("", 0, 10)
	v.clock = v.clock.Add(disused)
	for range 10 * admitEvery {
		v.visit("", 100, 10)
	}
	if reused := v.visit("", 100, 10); reused != 10 || len(v.byRoute) != 10 || len(v.byTenant) != 10 {
		t.Errorf("%d were reused, with %d routes and %d tenants", reused, len(v.byRoute), len(v.byTenant))
	}
}

func TestNobodyKeepsOthersOutOfThePool(t *testing.T) {
	for name, crowd := range map[string]func(*visitor){
		"a tenant's hosts": func(v *visitor) { v.visit("large", 100, 50) },
		"a host's connections": func(v *visitor) {
			for tenant := range 50 {
				v.open(fmt.Sprint("sharing-", tenant), 100)
			}
		},
	} {
		v := newVisitor()
		crowd(v)
		v.visit("", 0, 8)
		crowd(v)
		if reused := v.visit("", 0, 8); reused != 8 || v.size() != 10 {
			t.Errorf("beside %s, %d of 8 were reused, and %d are kept", name, reused, v.size())
		}
	}
}

func TestIdleConnectionIsDroppedWhenItsServerSpeaksOrCloses(t *testing.T) {
	for name, act := range map[string]func(*net.TCPConn){
		"speaks": func(conn *net.TCPConn) { _, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n") },
		"closes": func(conn *net.TCPConn) { _ = conn.CloseWrite() },
	} {
		taken := make(chan net.Conn, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
			taken <- conn
		}))
		transports := NewTransports(onlyLoopback, nil, 1)
		address, _ := url.Parse(server.URL)
		got := Sender{Transports: transports}.Send(Request{Target: Target{URL: address}, Timeout: time.Minute})
		conn, before := <-taken, transports.pool.size()
		act(conn.(*net.TCPConn))
		_, _ = bufio.NewReader(conn).ReadByte() // This waits until the sender has closed its end.
		if after := transports.pool.size(); got.StatusCode != http.StatusNoContent || before != 1 || after != 0 {
			t.Errorf("%s: got %+v, with %d kept before and %d after", name, got, before, after)
		}
		conn.Close()
		server.Close()
	}
}

func TestIdleConnectionIsClosedWhenItsTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		d, began := &dialer{pool: newPool(1)}, time.Now()
		c := &connection{Conn: near, route: route{dialer: d}}
		c.reader = bufio.NewReader(c)
		d.pool.keep(c, webhook.Tenant{})
		_, err := far.Read(make([]byte, 1))
		if !errors.Is(err, io.EOF) || time.Since(began) != idleTimeout || d.pool.size() != 0 {
			t.Errorf("after %s the server read %v, and %d are kept", time.Since(began), err, d.pool.size())
		}
	})
}

func TestEarlyAnswerCountsIfTheServerThenNeitherReadsNorCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		go func() { _, _ = io.WriteString(far, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n") }()
		d, began := &dialer{pool: newPool(1)}, time.Now()
		c := &connection{Conn: near, route: route{dialer: d}, deadline: began.Add(time.Minute)}
		c.reader = bufio.NewReader(c)
		c.listen()
		response, err := c.exchange(httptest.NewRequest(http.MethodPost, "/", nil))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if took := time.Since(began); response.StatusCode != http.StatusRequestEntityTooLarge ||
			took != time.Minute/2 || d.pool.size() != 0 {
			t.Errorf("got %d after %s, and %d are kept", response.StatusCode, took, d.pool.size())
		}
	})
}

func TestSessionsOfPortsReachesAndIdentitiesStayApart(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.TLS.DidResume) })
	first, second := httptest.NewTLSServer(handler), httptest.NewTLSServer(handler)
	defer first.Close()
	defer second.Close()
	for _, server := range []*httptest.Server{first, second} {
		server.TLS.SetSessionTicketKeys([][32]byte{{1}}) // Each would accept the other's tickets.
	}
	roots := x509.NewCertPool()
	roots.AddCert(first.Certificate())
	transports := NewTransports(onlyLoopback, roots, 0)
	// Loopback is within only one reach, unless the guard is left out.
	elsewhere := transports.newDialer(reach{}, roots)
	elsewhere.tcp.Control = nil
	transports.byReach[reach{public: true}] = elsewhere
	one, _ := url.Parse(first.URL)
	other, _ := url.Parse(second.URL)
	own := webhook.TLS{CA: banktest.PEM("CERTIFICATE", first.Certificate().Raw)}
	targets := []Target{
		{URL: one}, {URL: other}, {URL: one, ByTenant: true},
		{URL: one, Identity: &Identity{Owner: 1, TLS: own}}, {URL: one, Identity: &Identity{Owner: 2, TLS: own}},
	}
	for _, want := range []string{"false", "true"} {
		for i, target := range targets {
			got := Sender{Transports: transports}.Send(Request{Target: target, Timeout: time.Minute})
			if got.Response != want {
				t.Errorf("target %d: resumed should be %s, got %+v", i, want, got)
			}
		}
	}
}

func TestSessionsKeepToTheirMemory(t *testing.T) {
	s := newSessions(1000)
	for i := range uint64(50) {
		s.replace(sessionKey{dialer: i % 25}, session{state: make([]byte, 100)})
	}
	s.replace(sessionKey{dialer: 99}, session{ticket: make([]byte, maxSession+1)})
	if len(s.saved) != 10 || s.size != 1000 {
		t.Errorf("%d sessions take %d bytes", len(s.saved), s.size)
	}
}

func TestFullPoolNeitherFailsNorRepeatsARequest(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	transports := NewTransports(onlyLoopback, nil, 2)
	defer transports.Close()
	address, _ := url.Parse(server.URL)
	var senders sync.WaitGroup
	for tenant := range 16 {
		senders.Go(func() {
			request := Request{Target: Target{URL: address}, Tenant: fmt.Sprint(tenant % 3), Timeout: time.Minute}
			request.Body = []byte("{}")
			for range 200 {
				if got := (Sender{Transports: transports}).Send(request); got.StatusCode != http.StatusOK {
					t.Errorf("got %+v", got)
				}
			}
		})
	}
	if senders.Wait(); requests.Load() != 16*200 || transports.pool.size() > 2 {
		t.Errorf("%d requests came, and %d connections are kept", requests.Load(), transports.pool.size())
	}
}
