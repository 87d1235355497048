package check_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/chasqui-hooks/chasqui/internal/tool/check"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// run checks with a clock that stands still, unless options bring one, so that a busy machine fails no duty.
func run(t *testing.T, options check.Options) check.Report {
	t.Helper()
	if start := time.Now(); options.Now == nil {
		options.Now = func() time.Time { return start }
	}
	options.Secret = secret
	report, err := check.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func text(t *testing.T, report check.Report) string {
	t.Helper()
	var out strings.Builder
	if err := report.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// expect wants exactly the duties in broken not met, each with its remedy, and the text to say something.
func expect(t *testing.T, report check.Report, broken, says string) {
	t.Helper()
	shown := text(t, report)
	var got []string
	for _, duty := range report.Duties {
		if duty.Result == check.NotMet {
			got = append(got, duty.ID)
		}
		if (duty.Remedy != "") != (duty.Result == check.NotMet) || !strings.Contains(shown, duty.Remedy) {
			t.Errorf("%s is %s with the remedy %q", duty.ID, duty.Result, duty.Remedy)
		}
	}
	if strings.Join(got, " ") != broken || report.Passed() != (broken == "") || !strings.Contains(shown, says) {
		t.Errorf("want [%s] not met and %q; got %v, passed %t:\n%s", broken, says, got, report.Passed(), shown)
	}
}

func TestEachFlawFailsItsOwnDuty(t *testing.T) {
	for _, test := range []struct {
		name         string
		flaw         func(*model, arrival) int
		broken, says string
	}{
		{"none", func(*model, arrival) int { return 0 }, "", "10 of 10 duties met"},
		{
			"has another secret", func(*model, arrival) int { return 401 }, "valid_event",
			"not checked  Refuses a wrong signature",
		},
		{"refuses a repeated request", answers(409, func(a arrival) bool {
			return len(a.earlier) > 0 && a.earlier[0] == a.header.Get("webhook-timestamp")
		}), "duplicate simultaneous_duplicates", "the same request again got 409"},
		{"fails on one of many copies", answers(500, func(a arrival) bool { return len(a.earlier) == 5 }),
			"simultaneous_duplicates", "sent at once got 500"},
		{"refuses a known id signed anew", answers(409, func(a arrival) bool {
			return len(a.earlier) > 0 && a.earlier[0] != a.header.Get("webhook-timestamp")
		}), "replay", "later signed time got 409"},
		{"judges the body's time",
			answers(400, func(a arrival) bool { return time.Since(a.Timestamp.Std()) > 32*time.Hour }), "replay",
			"3 days ago got 400"},
		{
			"does not verify", answers(200, func(a arrival) bool { return !a.signature }), "wrong_signature",
			"another secret got 200",
		},
		{"verifies a rewritten body", answers(200, func(a arrival) bool { return a.trimmed && !a.signature }),
			"wrong_signature", "changed after signing got 200"},
		{"verifies only if signed",
			answers(200, func(a arrival) bool { return a.header.Get("webhook-signature") == "" }), "wrong_signature",
			"without a signature got 200"},
		{
			"takes old signatures", answers(200, func(a arrival) bool { return a.signature && a.age > 0 }),
			"old_timestamp", "ago got 200",
		},
		{
			"takes future signatures", answers(200, func(a arrival) bool { return a.signature && a.age < 0 }),
			"old_timestamp", "ahead got 200",
		},
		{
			"refuses unknown types", answers(422, func(a arrival) bool { return a.Resource == nil }),
			"unknown_type", "got 422",
		},
		{"400 for unknown payments", answers(400, payment), "unknown_payment", "got 400"},
		{"422 for unknown payments", answers(422, payment), "unknown_payment", "got 422"},
		{"410 in the one type it handles", answers(410, func(a arrival) bool { return a.Type == "payment.succeeded" }),
			"unknown_payment", "payment.succeeded for an unknown payment got 410"},
		{"leaves unknown payments to retries", answers(503, payment), "", "only until the schedule ends"},
		{"works before it answers", func(m *model, a arrival) int {
			if a.Type == "payment.updated" {
				m.clock.Add(6)
			}
			return 0
		}, "answer_time", "took 6s"},
		{
			"redirects one type", answers(302, func(a arrival) bool { return a.Type == "payment.updated" }),
			"redirect", "/login",
		},
		{"has moved", func(*model, arrival) int { return 308 }, "valid_event redirect", "got 308 to"},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := &model{t: t, flaw: test.flaw, seen: map[string][]string{}}
			m.clock.Store(time.Now().Unix())
			expect(t, run(t, check.Options{URL: serve(t, m), Now: m.now}), test.broken, test.says)
		})
	}
}

func TestCopiesAreInFlightTogether(t *testing.T) {
	together := make(chan struct{})
	m := &model{t: t, seen: map[string][]string{}, flaw: func(_ *model, a arrival) int {
		switch len(a.earlier) { // only the simultaneous copies come this often
		case 2:
			<-together
		case 7:
			close(together)
		}
		return 0
	}}
	m.clock.Store(time.Now().Unix())
	expect(t, run(t, check.Options{URL: serve(t, m), Now: m.now}), "", "204, 204, 204, 204, 204, 204, 204, 204")
}

func TestTheReceiverPackagePasses(t *testing.T) {
	db, err := sql.Open("sqlite",
		filepath.Join(t.TempDir(), "shop.db")+"?_pragma=busy_timeout(60000)&_pragma=synchronous(OFF)")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	inbox, err := receiver.Open(t.Context(), db, receiver.Options{Secrets: []string{secret}})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, run(t, check.Options{URL: serve(t, inbox)}), "", "cannot be seen from outside")

	runs := 0
	err = inbox.RunDue(t.Context(), func(_ context.Context, _ *sql.Tx, event receiver.Event) error {
		if runs++; event.Environment != "test" || event.Type == webhook.TypeReconciled && event.Payment == nil &&
			event.Resource.Status != "pending" || event.Type == "order.reconciled" && event.Order == nil {
			t.Errorf("the package misread %s as %+v", event.Body, event)
		}
		return nil
	})
	if err != nil || runs != 18 {
		t.Errorf("%d events ran (%v), want the 18 genuine ones once each", runs, err)
	}
}

func TestReceiversThatGiveNoAnswer(t *testing.T) {
	drops := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	expect(t, run(t, check.Options{URL: drops}), "valid_event", "got no answer (reset")

	hangs := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	expect(t, run(t, check.Options{URL: hangs, Timeout: 20 * time.Millisecond}), "valid_event answer_time",
		"no answer within 20ms")
}

func TestReportHoldsNoSecretOrControlCode(t *testing.T) {
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusInternalServerError)
		fmt.Fprint(w, "\x1b[2J\u009b\u202e\xff\n", user, " ", password, " ", secret, r.URL,
			r.Header.Get("Authorization"))
		for err := error(nil); err == nil; {
			_, err = fmt.Fprint(w, " without end")
		}
	}))
	report := run(t,
		check.Options{URL: strings.Replace(address, "//", "//shop:hunter2@", 1) + "/hook?token=opensesame"})
	expect(t, report, "valid_event", "shop xxxxx whsec_xxxxx")
	asJSON, err := json.Marshal(report)
	if err != nil ||
		!strings.HasPrefix(string(asJSON), `{"url":"`+address+`/hook","duties":[{"id":"valid_event","title":`) {
		t.Errorf("%s (%v)", asJSON, err)
	}
	for _, hidden := range []string{
		"\x1b", "\u009b", "\u202e", "hunter2", "c2hvcDpodW50ZXIy", "opensesame", secret[6:20],
	} {
		if all := text(t, report) + string(asJSON); strings.Contains(all, hidden) || len(all) > 7000 {
			t.Errorf("%q shows, or the page was not cut short:\n%q", hidden, all)
		}
	}
}

func TestErrors(t *testing.T) {
	address := serve(t, http.NotFoundHandler())
	for field, options := range map[string]check.Options{
		"url":     {URL: strings.TrimPrefix(address, "http://"), Secret: secret},
		"secret":  {URL: address, Secret: "hunter2"},
		"timeout": {URL: address, Secret: secret, Timeout: -time.Second},
	} {
		if _, err := check.Run(t.Context(), options); err == nil || !strings.HasPrefix(err.Error(), field+": ") {
			t.Errorf("got %v, want an error about the %s", err, field)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if report, err := check.Run(ctx, check.Options{URL: address, Secret: secret}); !errors.Is(err, context.Canceled) ||
		report.Passed() {
		t.Errorf("an interrupted run gave %+v, %v", report, err)
	}
}
