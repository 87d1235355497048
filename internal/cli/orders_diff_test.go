package cli

import (
	"encoding/json"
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

const monthEnd = "orders diff --tenant acme --file - --reference-column pedido --amount-column total --since 1d"

// sell gives the bank a payment with a reference, and waits until the server has stored it.
func (p platform) sell(b *bank, id, reference, status string, amount int, currency string) {
	b.mu.Lock()
	b.payments[id] = fmt.Sprintf(`{"status":%q,"amount":%d,"refunded":0,"currency":%q,"reference":%q}`, status, amount,
		currency, reference)
	b.mu.Unlock()
	p.ok("watches add pay", id)
	p.until("payments list --tenant acme", id+" ")
}

func TestMonthEndListsOrdersThatDifferAndMoneyWithoutARow(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	for i, sale := range []struct {
		reference, status string
		amount            int
		currency          string
	}{
		{"split", "approved", 600, "USD"}, {"split", "approved", 400, "USD"},
		{"twice", "approved", 500, "USD"}, {"twice", "approved", 500, "USD"},
		{"short", "approved", 499, "USD"}, {"euros", "approved", 500, "EUR"}, {"undone", "refunded", 500, "USD"},
		{"0042", "approved", 500, "USD"}, {"Ab 1", "approved", 500, "USD"}, {"7", "approved", 500, "USD"},
		{"007", "approved", 500, "USD"}, {"=stray", "approved", 700, "USD"}, {"", "approved", 800, "USD"},
		{"items", "approved", 500, "USD"}, {"alike", "approved", 1000, "USD"}, {"odd", "weird", 500, "USD"},
		{"declined", "declined", 500, "USD"},
	} {
		p.sell(b, fmt.Sprint("p", i), sale.reference, sale.status, sale.amount, sale.currency)
	}
	user := p.typing("Pedido;Estado;Total\nsplit;pagado;10,00\ntwice;paid;5\nshort;paid;5\neuros;paid;USD 5\n" +
		"undone;cancelled;5\n42;paid;5\nAB1;paid;5\n7;paid;5\nitems;paid;2\nitems;;3\nalike;paid;5\nalike;paid;5\n" +
		"odd;paid;5\nunpaid;paid;5\nwaiting;pending;5\nfree;paid;0\n;;99\n")
	const command = monthEnd + " --state-column estado --map PAGADO=paid"
	code, stdout, stderr := user.run(command)
	equal(t, "exit code", code, exitFailure)
	has(t, stdout, "3 twice differs paid 5.00 overpaid 10.00 USD", "4 short differs paid 5.00 partly_paid 4.99 USD",
		"p5 is 5.00 EUR, in another currency", "12 alike unknown", "--repeated-rows", "14 odd unknown",
		"15 unpaid differs paid 5 open - no payment has this reference", "18 - unknown",
		"007 no_row - paid 5.00 USD pay/p10 no row has this reference; line 9 has 7", "=stray no_row",
		"no_reference - paid 8.00 USD pay/p12")
	lacks(t, stdout, "split", "undone", "42", "AB1", "items", "waiting", "free", "declined")
	has(t, stderr, "of 15 orders: 8 agreeing, 4 different, 3 unknown; 3 payments without a row",
		"2 orders matched only", "after the period began")

	_, stdout, _ = user.run(command + " --repeated-rows sum --csv")
	has(t, stdout, ",'007,no_row,,paid,,5.00,0,USD,pay/p10,", ",'=stray,no_row")
	lacks(t, stdout, "alike")
	_, stdout, _ = user.run(command + " --repeated-rows same")
	has(t, stdout, "alike differs paid 5.00 overpaid", "items unknown")
	_, stdout, _ = user.run(command + " --json")
	has(t, stdout, `"orders":15,"agree":8`, `"gaps":[]`)
	has(t, p.ok("payments list --tenant acme --format csv"), "payment_id,source_id,reference",
		"p10,pay,'007,paid,5.00,0.00,USD")
}

func TestMonthEndCountsAPaymentOfAReplacedSourceOnce(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	p.sell(b, "p1", "half", "approved", 500, "USD")
	p.ok("sources delete pay --tenant acme")
	p.addBankSource(b, "successor")
	p.ok("watches add successor p1")
	p.until("payments list --tenant acme", "successor")
	_, stdout, _ := p.typing("Pedido;Total\nhalf;10\n").run(monthEnd)
	has(t, stdout, "half differs 10.00 partly_paid 5.00 USD")
}

func TestARowTakesItsPaymentsFromOutsideThePeriod(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	p.sell(b, "p1", "1.001", "approved", 500, "USD")
	p.sell(b, "p2", "other", "approved", 500, "USD")
	user := p.typing("pedido,total\n1.001,5\n")
	for _, period := range []string{" --until 1h", " --since 2999-01-01"} {
		code, stdout, stderr := user.run(monthEnd + period)
		equal(t, "result for"+period, fmt.Sprint(code, stdout), "0")
		has(t, stderr, "agrees with 1 order")
		lacks(t, stderr, "No differences")
	}
	for file, fault := range map[string]string{
		"1.23E+11,5": "has rounded", "1234.0,5": "formatted as a number", "Total,5": "row of totals",
		"A,1.234": "ambiguous",
	} {
		code, _, stderr := p.typing("pedido,total\n" + file).run(monthEnd)
		equal(t, "exit code for "+file, code, exitUnfinished)
		has(t, stderr, "line 2", fault)
	}
}

func TestMonthEndIsNeverCleanWhilePaymentsMayBeMissing(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	p.sell(b, "p1", "A-1", "approved", 500, "USD")
	user := p.typing("pedido,total\nA-1,5\n")
	unfinished := func(user terminalUser, flags, reason string) {
		t.Helper()
		code, _, stderr := user.run(monthEnd + flags)
		equal(t, "exit code", code, exitUnfinished)
		has(t, stderr, reason, "1 agreeing")
	}
	unfinished(user.with("--key", p.keyOf("acme")), "", "Only an operator key")

	p.ok("sources create standard --tenant acme --id mute")
	unfinished(user, "", "mute makes no lookups")
	user.ok(monthEnd + " --skip-source mute")

	b.answerAll(http.StatusInternalServerError)
	p.ok("watches add pay p2")
	p.until("reconcile status pay", "with failures since")
	unfinished(user, " --skip-source mute", "pay has been failing")
}

func TestMonthEndSeesABackfillThatIsUnderWay(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.withBank()
	p.ok("sources update pay --reconcile-rate-limit 0.01")
	p.ok("watches add pay --backfill p1 p2 p3 p4")
	code, _, stderr := p.typing("pedido,total\nA-1,0\n").run(monthEnd)
	equal(t, "exit code", code, exitUnfinished)
	has(t, stderr, "wait for their first lookup")
}

func TestASourceIsBehindUntilItHasCaughtUpWithThePeriod(t *testing.T) {
	now := time.Now()
	for ago, gaps := range map[time.Duration]int{time.Minute: 0, 3 * time.Minute: 1} {
		c := ordersDiffCommand{Until: moment{webhook.Time(now.Add(-2 * time.Minute))}}
		source := webhook.Source{
			SourceSettings: webhook.SourceSettings{Reconcile: &webhook.Reconcile{Every: webhook.DefaultEvery}},
			Reconciliation: &webhook.Reconciliation{CatchesUp: true, LastRunAt: new(webhook.Time(now.Add(-ago)))},
		}
		var v coverage
		c.findGaps(&v, source, now)
		equal(t, fmt.Sprint("gaps after ", ago), len(v.Gaps), gaps)
	}
}

func TestRenewalsNeverMakeARowOverpaid(t *testing.T) {
	c := ordersDiffCommand{ReferenceColumn: "pedido"}
	c.AmountColumn, c.AmountUnits = "total", webhook.MajorUnits
	b, err := c.readBooks([]byte("pedido,total\nS-1,5\n"))
	servertest.Must(t, err)
	first := webhook.PaymentEntry{ID: "p1", ChangedAt: webhook.Time(time.Now()), Payment: webhook.Payment{
		State: webhook.PaymentPaid, Amount: new(int64(500)), Currency: new("USD"), Reference: new("S-1"),
	}}
	second := first
	second.ID, second.Payment.Renewal = "p2", true
	payments := []webhook.PaymentEntry{first, second}
	b.take(payments)
	var report monthReport
	c.compareOrders(&report, b)
	c.countRenewals(&report, payments)
	equal(t, "findings", len(report.Data), 0)
	has(t, strings.Join(report.Notes, " "), "The period has 1, with 5.00 USD paid")
	c.Renewals = true
	c.countRenewals(&report, payments)
	equal(t, "result", report.Data[0].Result, moneyOfRenewal)
}

func TestAPaymentThatChangesWhileTheListIsReadIsNotMissed(t *testing.T) {
	entry := func(id string, second int64) webhook.PaymentEntry {
		return webhook.PaymentEntry{ID: id, ChangedAt: webhook.Time(time.Unix(second, 0))}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := webhook.Page[webhook.PaymentEntry]{Data: []webhook.PaymentEntry{entry("newest", 20)}, Next: "2"}
		if r.URL.Query().Has("changed_since") {
			page.Data, page.Next = []webhook.PaymentEntry{entry("moved", 30), entry("newest", 20)}, ""
		} else if r.URL.Query().Has("after") {
			page.Data, page.Next = []webhook.PaymentEntry{entry("oldest", 10)}, ""
		}
		_ = json.NewEncoder(w).Encode(page)
	}))
	defer server.Close()
	s := &session{printer: printer{Streams: Streams{Err: io.Discard}}, api: client.Client{URL: server.URL}}
	payments, err := readPayments(t.Context(), s, "/", func(webhook.PaymentEntry) bool { return true })
	servertest.Must(t, err)
	equal(t, "payments", len(payments), 3)
}
