//go:build unix

package faults

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

// mostFailures is how many requests of one event the receiver fails, which leaves the schedule room for the faults.
const mostFailures = 3

// request is an attempt as the receiver saw it.
type request struct {
	event, node       int
	mark              string // the body of the answer, by which the attempt log names this request
	status            int    // 0 if it had no answer
	arrived, finished time.Time
	signed            time.Time // by its node, to the second
	dropped           bool      // the receiver closed the connection in place of an answer
	logged            bool
	resent            bool // it was dropped, and its attempt went on over a new connection
}

// flakyReceiver fails about one request in ten, and remembers all of them.
type flakyReceiver struct {
	t        *testing.T
	seed     uint64
	verifier *receiver.Verifier

	mu       sync.Mutex
	requests [][]*request // of each event, in the order of arrival
}

func (f *flakyReceiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	seen := &request{arrived: time.Now()}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // its sender died before the request was whole
	}
	if err := f.identify(seen, r, body); err != nil {
		f.t.Errorf("the receiver got %s: %v", body, err)
		panic(http.ErrAbortHandler)
	}
	f.mu.Lock()
	earlier := len(f.requests[seen.event])
	f.requests[seen.event] = append(f.requests[seen.event], seen)
	f.mu.Unlock()
	defer func() { seen.finished = time.Now() }()

	random := rand.New(rand.NewPCG(f.seed, uint64(seen.event)<<8+uint64(earlier)))
	<-time.After(time.Duration(random.IntN(100)) * time.Millisecond)
	switch fate := random.IntN(200); {
	case earlier >= mostFailures || fate >= 20:
		seen.status = http.StatusOK
	case fate == 0:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case fate <= 5:
		seen.dropped = true
		panic(http.ErrAbortHandler)
	default:
		seen.status = []int{
			http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusTooManyRequests,
		}[fate%3]
	}
	seen.mark = fmt.Sprint("request ", earlier)
	w.Header().Set("Content-Length", strconv.Itoa(len(seen.mark)))
	w.WriteHeader(seen.status)
	_, _ = io.WriteString(w, seen.mark)
	_ = http.NewResponseController(w).Flush() // so that finished is after the answer left
}

// identify fills in the event and the node, and checks that the webhook is what was published.
func (f *flakyReceiver) identify(seen *request, r *http.Request, body []byte) error {
	if err := f.verifier.Verify(r.Header, body); err != nil {
		return err
	}
	seconds, err := strconv.ParseInt(r.Header.Get("Webhook-Timestamp"), 10, 64)
	if err != nil {
		return err
	}
	seen.signed = time.Unix(seconds, 0)
	envelope, err := webhook.ParseEnvelope(body)
	if err != nil {
		return err
	}
	seen.event, err = strconv.Atoi(strings.TrimPrefix(receiver.ID(r.Header), "e"))
	if err != nil || seen.event >= len(f.requests) || envelope.ID != eventID(seen.event) ||
		string(envelope.Data) != eventData(seen.event) {
		return fmt.Errorf("nobody published that as %s", receiver.ID(r.Header))
	}
	if r.URL.Path != "/"+tenantID(tenantOf(seen.event)) {
		return fmt.Errorf("it went to another tenant's endpoint, %s", r.URL.Path)
	}
	for seen.node = range mostNodes {
		if strings.Contains(r.UserAgent(), nodeName(seen.node)) {
			return nil
		}
	}
	return fmt.Errorf("the User-Agent %q names no node", r.UserAgent())
}
