package apitest

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
)

// mostFaults bounds what one test reports, since a test that polls repeats the same fault.
const mostFaults = 5

type checkingTransport struct {
	*http.Transport
	mu     sync.Mutex
	faults []string
}

// Transport returns a transport that fails the test if an exchange with the API departs from the
// description. A benchmark gets next itself, so that it measures only the server.
func Transport(tb testing.TB, next *http.Transport) http.RoundTripper {
	if _, measuring := tb.(*testing.B); measuring {
		return next
	}
	t := &checkingTransport{Transport: next}
	tb.Cleanup(func() { // a request can outlive its test, which can then no longer be failed
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, fault := range t.faults[:min(len(t.faults), mostFaults)] {
			tb.Errorf("against /openapi.json, %.2000s", fault)
		}
	})
	return t
}

func (t *checkingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	e := Exchange{Request: request, Answer: answer, Streamed: request.Body != nil && request.GetBody == nil}
	if Load().Match(request) != nil {
		if err := e.readBodies(); err != nil {
			return nil, err
		}
	}
	if err := Load().Check(e); err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.faults = append(t.faults, request.Method+" "+request.URL.Path+": "+err.Error())
	}
	return answer, nil
}

// readBodies leaves the answer's body for its caller to read again.
func (e *Exchange) readBodies() (err error) {
	defer e.Answer.Body.Close()
	if e.AnswerBody, err = io.ReadAll(e.Answer.Body); err != nil {
		return err
	}
	e.Answer.Body = io.NopCloser(bytes.NewReader(e.AnswerBody))
	if e.Request.GetBody == nil || e.Answer.StatusCode >= http.StatusMultipleChoices {
		return nil
	}
	body, err := e.Request.GetBody()
	if err == nil {
		e.RequestBody, err = io.ReadAll(body)
	}
	return err
}
