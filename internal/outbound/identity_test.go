package outbound

import (
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/lib/stamp"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var onlyLoopback = AddressPolicy{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}}

func getAs(transports *Transports, identity Identity, address string) error {
	request, _ := http.NewRequest(http.MethodGet, address, nil)
	response, err := transports.For(Target{URL: request.URL, Identity: &identity}).RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestIdentitiesKeepToTheirShareOfSockets(t *testing.T) {
	var opened atomic.Int32
	closed := make(chan struct{}, 100)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			opened.Add(1)
		case http.StateClosed:
			closed <- struct{}{}
		}
	}
	server.StartTLS()
	defer server.Close()
	transports := NewTransports(onlyLoopback, nil, 2)
	transports.identities.entries.Resize(3)
	visit := func(wantOpened int32, wantClosed int, owners ...stamp.Stamp) {
		t.Helper()
		for _, owner := range owners {
			if err := getAs(transports, Identity{
				Owner: owner, TLS: webhook.TLS{CA: banktest.PEM("CERTIFICATE", server.Certificate().Raw)},
			}, server.URL); err != nil {
				t.Fatal(err)
			}
		}
		for range wantClosed {
			<-closed
		}
		if got := opened.Swap(0); got != wantOpened || transports.pool.size() > 2 {
			t.Errorf("%v opened %d connections, want %d", owners, got, wantOpened)
		}
	}
	visit(2, 0, 1, 2, 1, 2)
	visit(2, 2, 3, 3) // There is no room to keep these.
	visit(1, 1, 4, 4) // This evicts the first, and takes its place.
	transports.Close()
	visit(0, 2)
}

func TestCAReplacesThePublicOnesExceptForATokenServerElsewhere(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	public := x509.NewCertPool()
	public.AddCert(server.Certificate())
	transports := NewTransports(onlyLoopback, public, MaxIdle)
	defer transports.Close()
	for _, elsewhere := range []bool{true, false} {
		identity := Identity{Owner: 1, TLS: webhook.TLS{CA: banktest.NewAuthority(t).Certificate}, Elsewhere: elsewhere}
		if err := getAs(transports, identity, server.URL); (err == nil) != elsewhere {
			t.Errorf("elsewhere is %t: %v", elsewhere, err)
		}
	}
}
