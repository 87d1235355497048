package outbound_test

import (
	"compress/gzip"
	"flag"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var withCurl = flag.Bool("curl", false, "also log what curl makes of each server")

const ok = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

// expect checks an answer's status, or how its error begins.
func expect(t *testing.T, got webhook.Answer, want string) {
	t.Helper()
	if strconv.Itoa(got.StatusCode) != want && !strings.HasPrefix(got.Error, want) {
		t.Errorf("want %s, got %+v", want, got)
	}
}

func compareWithCurl(t *testing.T, arguments ...string) {
	if *withCurl {
		common := []string{"-sS", "--noproxy", "*", "-m", "5", "-d", "{}", "-w", " %{http_code}"}
		output, _ := exec.Command("curl", append(common, arguments...)...).CombinedOutput()
		t.Logf("curl: %.110q", output)
	}
}

func TestHTTPAnswers(t *testing.T) {
	const status, chunks = "HTTP/1.1 200 OK\r\n", "\r\n2\r\nok\r\n0\r\n\r\n"
	for _, c := range [][3]string{
		{"HTTP/1.0", "200", "HTTP/1.0 200 OK\r\n\r\nok"},
		{"no reason phrase", "200", "HTTP/1.1 200\r\n\r\n"},
		{"bare LF", "200", "HTTP/1.1 200 OK\nContent-Length: 2\n\nok"},
		{"folded header", "200", status + "X-Note: a\r\n b\r\n\r\n"},
		{"space in a name", "200", status + "X Note : a\r\n\r\n"},
		{"line without a colon", "200", status + "PHP Warning\r\n\r\n"},
		{"the same in a failure", "500", "HTTP/1.1 500 Oops\r\nPHP Warning\r\n\r\n"},
		{"control character", "200", status + "X-Note: a\x01b\r\n\r\n"},
		{"first header indented", "200", status + " X-Note: a\r\n\r\n"},
		{"length twice", "200", status + "Content-Length: 2\r\nContent-Length: 2\r\n\r\nok"},
		{"length as a list", "200", status + "Content-Length: 2, 2\r\n\r\nok"},
		{"empty length", "200", status + "Content-Length:\r\n\r\n"},
		{
			"lengths that disagree", "protocol: the answer had Content-Length",
			status + "Content-Length: 2\r\nContent-Length: 3\r\n\r\nok",
		},
		{"identity", "200", status + "Transfer-Encoding: identity\r\n\r\nok"},
		{"chunked twice", "200", status + strings.Repeat("Transfer-Encoding: chunked\r\n", 2) + chunks},
		{"chunked with a length", "200", status + "Transfer-Encoding: chunked\r\nContent-Length: 2\r\n" + chunks},
		{"broken chunks", "200", status + "Transfer-Encoding: chunked\r\n\r\nok"},
		{"1xx first", "200", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n" + ok},
		{
			"1xx, then untidy", "protocol: the answer had a malformed header",
			"HTTP/1.1 100 Continue\r\n\r\n" + status + "PHP Warning\r\n\r\n",
		},
		{"1xx alone", "reset", "HTTP/1.1 100 Continue\r\n\r\n"},
		{
			"huge headers", "protocol: the answer's headers",
			status + strings.Repeat("X-Note: "+strings.Repeat("a", 999)+"\r\n", 70) + "\r\n",
		},
		{"TLS alert", "protocol: that port speaks TLS", "\x15\x03\x03\x00\x02\x02\x32"},
		{"TLS that hangs up", "reset: the connection was closed before an answer came; if that port serves TLS", ""},
		{"HTTP/2", "protocol: the server does not accept HTTP/1.1", "\x00\x00\x00\x04\x00\x00\x00\x00\x00"},
		{"no status line", "protocol: the answer was not valid", "<html> ok\r\n\r\n"},
	} {
		t.Run(c[0], func(t *testing.T) {
			address := serve(t, raw(c[2]))
			expect(t, newSender(t, nil).Send(requestTo(t, address)), c[1])
			compareWithCurl(t, address)
		})
	}
}

func TestClosedIdleConnectionCostsNoAttempt(t *testing.T) {
	const idle = 4
	for name, giveUp := range map[string]http.HandlerFunc{
		"closed": raw(""),
		"408":    raw("HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"),
	} {
		var connections sync.Map
		var requests atomic.Int32
		full := make(chan struct{})
		request := requestTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == idle {
				close(full)
			}
			<-full
			if _, reused := connections.LoadOrStore(r.RemoteAddr, true); reused {
				giveUp(w, r)
				return
			}
			body, _ := io.ReadAll(r.Body)
			names := strings.Join(slices.Sorted(maps.Keys(r.Header)), " ")
			if string(body) != "{}" ||
				names != "Accept Content-Length Content-Type User-Agent Webhook-Id Webhook-Signature Webhook-Timestamp" {
				t.Errorf("%s: got %q with %s", name, body, names)
			}
		}))
		sender := newSender(t, nil)
		var filling sync.WaitGroup
		for range idle {
			filling.Go(func() { expect(t, sender.Send(request), "200") })
		}
		filling.Wait()
		if expect(t, sender.Send(request), "200"); requests.Load() != idle+2 {
			t.Errorf("%s: the attempt made %d requests", name, requests.Load()-idle)
		}
	}
}

func TestRequestIsNotSentAgainOnANewConnectionOrAfterAnAnswerBegan(t *testing.T) {
	var requests atomic.Int32
	request := requestTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			raw("")(w, r)
		case 3:
			raw("HTTP/1.1 200 OK\r\n")(w, r)
		}
	}))
	sender := newSender(t, nil)
	for _, want := range []string{"reset", "200", "reset"} {
		expect(t, sender.Send(request), want)
	}
}

func TestSecondAnswerToOneRequestDoesNotPassForTheNextOnes(t *testing.T) {
	var requests atomic.Int32
	request := requestTo(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) > 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, ok+ok)
			_, _ = io.Copy(io.Discard, conn)
		}
	}))
	sender := newSender(t, nil)
	expect(t, sender.Send(request), "200")
	expect(t, sender.Send(request), "503")
}

func TestHeaderThatHTTPDoesNotAllowIsNotSent(t *testing.T) {
	request := requestTo(t, serve(t, func(http.ResponseWriter, *http.Request) { t.Error("it was sent") }))
	for _, request.Headers = range []webhook.Headers{{"X-Note": "a\r\nX-Other: b"}, {"X-Note": "\x00"}, {"X Note": "a"}} {
		expect(t, newSender(t, nil).Send(request), "protocol")
	}
}

func TestAnswerBeforeALargeBodyIsRead(t *testing.T) {
	body, read := make([]byte, 16<<20), make(chan int64, 1)
	answering := func(answer string, then func(io.Reader)) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if conn, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
				defer conn.Close()
				_, _ = io.WriteString(conn, answer)
				then(buffered)
			}
		}
	}
	refusing := requestTo(t,
		serve(t, answering("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n", func(io.Reader) {})))
	refusing.Body = body
	for range 30 {
		expect(t, newSender(t, nil).Send(refusing), "413")
	}

	eager := requestTo(t,
		serve(t, answering("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", func(rest io.Reader) {
			count, _ := io.Copy(io.Discard, rest)
			read <- count
		})))
	eager.Body = body
	expect(t, newSender(t, nil).Send(eager), "200")
	if got := <-read; got != int64(len(body)) {
		t.Errorf("the receiver said 200 and got %d of %d bytes", got, len(body))
	}
}

func TestCompressedAnswerIsKeptAsText(t *testing.T) {
	got := newSender(t, nil).Send(requestTo(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		compressed := gzip.NewWriter(w)
		defer compressed.Close()
		_, _ = io.WriteString(compressed, "thanks")
	})))
	if got.Response != "thanks" {
		t.Errorf("got %+v", got)
	}
}

func TestEndpointsHeaderReplacesAccept(t *testing.T) {
	request := requestTo(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if got := r.Header["Accept"]; !slices.Equal(got, []string{"text/xml"}) {
			t.Errorf("Accept is %q", got)
		}
	}))
	request.Headers = webhook.Headers{"accept": "text/xml"}
	expect(t, newSender(t, nil).Send(request), "200")
}
