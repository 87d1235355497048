package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

// maxWebhook leaves room for the largest body that a server takes, in base64 and in its envelope.
const maxWebhook = 2 * maxBody

type listenCommand struct {
	Address string   `default:"127.0.0.1:9000" help:"Where to listen."`
	Secret  []string `sep:"none" placeholder:"SECRET" help:"Verify signatures with the endpoint's secret or its whpk_ public key, and answer 401 to a wrong one. Give both during a rotation."`
	Fail    uint     `placeholder:"N" help:"Answer 503 to each event's first N attempts."`
	formatFlags
}

func (c *listenCommand) Run(ctx context.Context, streams Streams) error {
	format, err := c.loadFormat(ctx, streams, c.Format)
	if err != nil {
		return err
	}
	l := &listener{out: c.printer(streams), format: format, fail: c.Fail, attempts: map[string]uint{}}
	if c.Secret != nil {
		if l.verifier, err = newVerifier(format, c.Secret); apperr.CodeOf(err) != "" {
			return err // It names the field already.
		} else if err != nil {
			return fmt.Errorf("--secret: %w", err)
		}
	}
	socket, err := net.Listen("tcp", c.Address)
	if err != nil {
		return fmt.Errorf("%w; choose another --address", err)
	}
	l.out.remark("Listening on http://%s%s", socket.Addr(),
		onlyIf(l.verifier == nil, " (without --secret, signatures are not checked)"))
	server := &http.Server{Handler: l, ReadTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

type listener struct {
	out      printer
	format   *signing.Format
	verifier verifier // nil without a secret
	fail     uint

	mu       sync.Mutex
	attempts map[string]uint // by event id
}

// arrival is a request and the answer that it got.
type arrival struct {
	At       webhook.Time `json:"at"`
	ID       string       `json:"id"`
	Attempt  uint         `json:"attempt,omitzero"`
	Verified bool         `json:"verified"`
	Status   int          `json:"status"`
	Error    string       `json:"error,omitzero"`
	Body     string       `json:"body"`
}

func (l *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "chasqui listen takes webhooks by POST", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxWebhook))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if a := l.take(r.Header, body); a.Error != "" {
		http.Error(w, a.Error, a.Status)
	}
}

// take decides a request's answer and prints both.
func (l *listener) take(header http.Header, body []byte) arrival {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := receiver.ID(withStandardNames(l.format, header))
	a := arrival{At: webhook.Time(time.Now()), ID: id, Status: http.StatusOK, Body: string(body)}
	if l.verifier != nil {
		if err := l.verifier(header, body); err != nil {
			a.Status, a.Error = http.StatusUnauthorized, err.Error()
		}
		a.Verified = a.Error == ""
	}
	if a.Error == "" {
		l.attempts[a.ID]++
		if a.Attempt = l.attempts[a.ID]; a.Attempt <= l.fail {
			a.Status, a.Error =
				http.StatusServiceUnavailable, fmt.Sprintf("failing on purpose (%d of %d)", a.Attempt, l.fail)
		}
	}
	err := l.out.show(a, func(t *text) {
		t.line("%s  %s  %s%s%s  answered %d%s", a.At, cmp.Or(a.ID, "(no id)"),
			cmp.Or(excerpt(l.format.TypeOf(header, body)), "(no type)"),
			onlyIf(a.Attempt > 0, fmt.Sprint("  attempt ", a.Attempt)), onlyIf(a.Verified, "  signature verified"),
			a.Status, onlyIf(a.Error != "", ": "+a.Error))
		t.line("  %s", oneLine(body))
	})
	if err != nil { // Nobody has seen the webhook, so the sender must be made to send it again.
		a.Status, a.Error = http.StatusInternalServerError, "the webhook could not be printed"
	}
	return a
}
