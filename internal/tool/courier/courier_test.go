package courier

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"
)

func TestAnswerQuotesTheDetailOfAProblem(t *testing.T) {
	for page, want := range map[string]string{
		`{"type":"about:blank","title":"Unauthorized","status":401,"detail":"check the secret"}`: `401 "check the secret"`,
		`{"title":"No"}`: `401 "{\"title\":\"No\"}"`,
		"go away":        `401 "go away"`,
	} {
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, page, http.StatusUnauthorized)
		}))
		t.Cleanup(receiver.Close)
		c := New(&url.URL{Scheme: "http", Host: receiver.Listener.Addr().String()}, time.Minute, "test")
		t.Cleanup(c.Close)
		if got := c.Post(t.Context(), Request{}).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestConnectionIsKeptAfterASuccessWithAPage(t *testing.T) {
	callers := make(chan string, 2)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		callers <- r.RemoteAddr
		_, _ = w.Write([]byte("ok"))
	}))
	defer receiver.Close()
	c := New(&url.URL{Scheme: "http", Host: receiver.Listener.Addr().String()}, time.Minute, "test")
	defer c.Close()
	for range cap(callers) {
		if got := c.Post(t.Context(), Request{}); got.Status != http.StatusOK {
			t.Fatalf("got %s", got)
		}
	}
	if first, second := <-callers, <-callers; first != second {
		t.Errorf("the requests came from %s and from %s", first, second)
	}
}
