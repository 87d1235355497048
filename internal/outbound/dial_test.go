package outbound

import (
	"context"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func TestEachHandshakesAddressIsJudged(t *testing.T) {
	server := httptest.NewServer(nil) // It speaks no TLS, so the first handshake fails.
	defer server.Close()
	judged, blocked := 0, &BlockedError{notAllowed}
	d := newDialer(func(string) error {
		if judged++; judged > 1 {
			return blocked
		}
		return nil
	}, x509.NewCertPool())
	if _, err := d.secure(t.Context(), server.Listener.Addr().String()); !errors.Is(err, blocked) {
		t.Errorf("got %v", err)
	}
}

// answerLoopback is a name server for one query, to which every name is 127.0.0.1.
func answerLoopback(conn net.Conn) {
	defer conn.Close()
	packet := make([]byte, 1024)
	size, err := conn.Read(packet)
	var message dnsmessage.Message
	if err != nil || message.Unpack(packet[2:size]) != nil {
		return
	}
	message.Response, message.Authoritative = true, true
	if question := message.Questions[0]; question.Type == dnsmessage.TypeA {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
		message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
	}
	packet, _ = message.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
}

func TestHostNamesAsPeopleWriteThem(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host)
		_, _ = io.WriteString(w, r.TLS.ServerName+" "+host)
	}))
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	d := newDialer(func(string) error { return nil }, roots)
	d.tcp.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go answerLoopback(far)
		return near, nil
	}}
	client := http.Client{Transport: d}

	for host, want := range map[string]string{
		"example.com.":            "example.com example.com.",
		"Ñandu\u0301.example.com": "xn--and-6ma2c.example.com xn--and-6ma2c.example.com",
	} {
		response, err := client.Get(strings.Replace(server.URL, "127.0.0.1", host, 1))
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(response.Body)
		if response.Body.Close(); string(got) != want {
			t.Errorf("for %s the server name and the Host were %s", host, got)
		}
	}
}
