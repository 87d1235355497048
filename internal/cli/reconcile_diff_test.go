package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const diffAll = "reconcile diff pay --file - --id-column pago --state-column estado --map PAGADO=paid --amount-column total"

func TestDiffListsOnlyWhatDiffersOrIsUnknown(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	b.put("same", "approved", 123456, "USD")
	b.put("123456789012", "refunded", 1250, "USD")
	b.put("odd", "weird", 1250, "USD")
	b.put("blank", "approved", -1, "USD")
	const agreeing = "Pedidos\nPago;Estado;Total\nsame;pagado;1.234,56\nsame;Paid;\"$ 1,234.56\"\n"
	for name, content := range savedAs(t, agreeing) {
		equal(t, name, p.typing(content).ok(diffAll), "")
	}
	equal(t, "requests, with one for each payment", b.asked(), len(savedAs(t, "")))

	user := p.typing(agreeing +
		"123456789012;PAGADO;12,50\nsame;paid;1234,57\nsame;paid;EUR 1234,56\nsame;paid;\nodd;paid;12,5\nblank;paid;1\ngone;paid;1\n;;99\n")
	code, stdout, stderr := user.run(diffAll)
	equal(t, "exit code", code, exitFailure)
	has(t, stdout, "DETAIL 5 123456789012 differs paid 12.5 refunded 12.50 USD the state differs",
		"6 same differs paid 1234.57 paid 1234.56 USD", "the row's currency is EUR", "the row has no amount",
		"9 odd unknown", "10 blank unknown", "11 gone unknown", "12 - unknown")
	has(t, stderr, "of 10 rows: 2 agreeing, 4 different, 4 unknown, 0 unchecked")
	_, stdout, _ = user.run(diffAll + " --csv")
	has(t, stdout, "5,'123456789012,differs,paid,refunded,12.5,12.50,12.50,USD,'=own,,the state differs")
	_, stdout, _ = user.run(diffAll + " --json")
	has(t, stdout, `{"data":[{"line":5,`, `"rows":10,"agree":2`)

	p.typing("pago,estado,total\nsame,paid,123.456\n").ok(diffAll + " --amount-units minor --decimal-mark comma")
	has(t, p.ok("events list")+p.ok("watches list pay")+p.ok("payments list --source pay"), "No events", "No watches",
		"No payments")
}

func TestDiffChecksTheWholeFileBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	code, _, stderr := p.typing(
		"pago,estado,total\na,paid,1\nb,ANULADO,1\nc,ANULADO,1\nd,paid,1.234\n1.23457E+11,paid,1\n123456.0,paid,1\ne,paid,mucho\n").run(diffAll)
	equal(t, "exit code", code, exitUnfinished)
	has(t, stderr, `line 3: the state "ANULADO"`, `line 5: the amount "1.234" is ambiguous`, "--decimal-mark",
		"line 6: 1.23457E+11", "line 7: 123456.0", "line 8:")
	lacks(t, stderr, "line 4")
	has(t, p.typing("pago,estado,total\n").fails(diffAll), "no rows")
	has(t, p.fails(diffAll+" --map X=settled"), "the states are")
	has(t, p.fails(diffAll+" --map pagado=failed"), "second meaning")
	equal(t, "requests", b.asked(), 0)
	code, _, _ = p.with("--key", "chq_live_WRONG").run(diffAll)
	equal(t, "exit code with a wrong key", code, exitUnfinished)
}

func TestDiffRetriesAndNeverCountsAFailureAsAgreement(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	b.put("flaky", "approved", 1, "USD", 500)
	b.put("down", "approved", 1, "USD", 500, 500, 500)
	b.put("foreign", "approved", 1, "USD", 403)
	code, stdout, stderr := p.typing("id\nflaky\ndown\nforeign\n").run("reconcile diff pay --file - --id-column id")
	equal(t, "exit code", code, exitUnfinished)
	has(t, stdout, "down unchecked", "answered 500", "foreign unchecked")
	has(t, stderr, "could not finish", "1 agreeing, 0 different, 0 unknown, 2 unchecked")
	equal(t, "requests", b.asked(), 2+lookupTries+1)
}

func TestDiffStopsEarlyWhenTheTokenIsRefused(t *testing.T) {
	t.Parallel()
	var file strings.Builder
	for i := range 200 {
		fmt.Fprintf(&file, "p%d\n", i)
	}
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		p := newPlatform(t)
		b := p.withBank()
		b.answerAll(status)
		code, stdout, stderr := p.typing("id\n" + file.String()).run("reconcile diff pay --file - --id-column id --csv")
		equal(t, "exit code", code, exitUnfinished)
		has(t, stderr, "200 unchecked", fmt.Sprint("answered ", status), "token")
		equal(t, "unchecked rows", strings.Count(stdout, ",unchecked,"), 200)
		equal(t, "it stopped early", b.asked() < failedRun+requestsAtOnce, true)
	}
}

func TestALookupWaitsAsABusyServerAsksAndThenGivesUp(t *testing.T) {
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer busy.Close()
	l := newLookups(&session{printer: printer{Streams: Streams{Err: io.Discard}}, api: client.Client{URL: busy.URL}},
		"", 0)
	var waited time.Duration
	l.wait = func(_ context.Context, gap time.Duration) { waited += gap }
	_, err := l.askAll(t.Context(), []order{{LookupRequest: webhook.LookupRequest{PaymentID: "p1"}}})
	equal(t, "status", statusOf(err), http.StatusServiceUnavailable)
	equal(t, "the waits", waited, (busyTries-1)*2*time.Second)
}

func TestAnInterruptedDiffIsUnfinished(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	b.answerAll(http.StatusTooManyRequests)
	diff := p.start("reconcile diff pay --id-column id --file " + fileWith(t, "id\np1\np2\n"))
	servertest.Eventually(t, "a lookup is made", func() bool { return b.asked() > 0 })
	equal(t, "exit code", diff.stop(), exitUnfinished)
	has(t, diff.err.String(), "2 unchecked", "interrupted")
}
