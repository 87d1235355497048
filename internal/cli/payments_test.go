package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// bank is a provider whose answers a test writes. It is behind the source "pay" of the tenant acme.
type bank struct {
	mu       sync.Mutex
	payments map[string]string
	refusals map[string][]int // the statuses of an id's next answers
	status   int              // of every answer, if it is set
	requests int
}

func (p platform) withBank() *bank {
	b := &bank{payments: map[string]string{}, refusals: map[string][]int{}}
	p.addBankSource(b, "pay")
	return b
}

func (p platform) addBankSource(b *bank, id string) {
	api := httptest.NewServer(b)
	p.t.Cleanup(api.Close)
	p.ok("sources create standard --tenant acme --reconcile-token t --reconcile-amount-units minor "+
		"--reconcile-lookup-path /p/{id} --reconcile-status-field status "+
		"--reconcile-final-statuses approved,refunded --reconcile-rate-limit 1000 --reconcile-base-url", api.URL,
		"--id", id)
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests++
	switch id := path.Base(r.URL.Path); {
	case b.status != 0:
		w.WriteHeader(b.status)
	case len(b.refusals[id]) > 0:
		w.WriteHeader(b.refusals[id][0])
		b.refusals[id] = b.refusals[id][1:]
	case b.payments[id] == "":
		w.WriteHeader(http.StatusNotFound)
	default:
		fmt.Fprint(w, b.payments[id])
	}
}

func (b *bank) put(id, status string, amount int, currency string, refusals ...int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.payments[id] = fmt.Sprintf(`{"status":%q,"amount":%d,"refunded":0,"currency":%q,"reference":"=own"}`, status,
		amount, currency)
	b.refusals[id] = refusals
}

func (b *bank) answerAll(status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status = status
}

func (b *bank) asked() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.requests
}

func TestOldPaymentsAreTakenOverInSilence(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	b := p.withBank()
	b.put("p1", "approved", 1250, "usd")
	b.put("p2", "refunded", 15990, "CLP")
	_, stdout, stderr := p.typing("Old orders\n\nOrden;Pago\norder-1;p1\n;;\norder-2;p2\n;p1\norder-3;p3\norder-4;\n").
		run("watches add pay --backfill --file - --id-column pago --reference-column orden")
	has(t, stdout, "Watching 3 payments, with no event")
	has(t, stderr, "1 row without an id: line 9")

	has(t, p.until("payments list --source pay --state paid", "p1"), "p1 pay paid 12.50 USD - order-1", "(not sent)")
	refunded := p.until("payments list --tenant acme --reference order-2 --changed-since 1h", "p2")
	has(t, refunded, "refunded 15990 CLP 15990 CLP")
	lacks(t, refunded, "p1")
	has(t, p.ok("payments list --source pay --changed-since 2999-01-01"), "No payments")
	has(t, p.fails("payments list --source pay --state pagado"), "--state:")
	has(t, p.ok("payments show p1 --source pay"), "State paid Amount 12.50 USD Reference order-1",
		"(not sent)", "No events")
	has(t, p.ok("watches show pay p1"), "Amount 12.50 USD", "found by a backfill")
	lacks(t, p.until("watches list pay --failing", "p3"), "p1")

	has(t, p.fails("watches remove pay p3 p9"), "1 payment had no watch: p9")
	has(t, p.ok("watches list pay --failing"), "No watches")
	p.ok("watches add pay p1 --reference order-9")
	p.until("events list", "payment.reconciled")
	has(t, p.ok("events show p1"), "State paid Amount 12.50 USD Reference order-9")
	has(t, p.typing("ID\np1\np2\n").ok("watches remove pay --file -"), "Stopped watching 2 payments")
	has(t, p.ok("payments show p1"), "Amount 12.50 USD")
	lacks(t, p.ok("payments show p1"), "(not sent)")
}

func TestWhatCannotBeReadIsShownWithItsReason(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.withBank().put("p1", "approved", -5, "USD")
	p.ok("watches add pay p1")
	has(t, p.until("watches show pay p1", "Warning"), "Amount not known")
	has(t, p.ok("payments show p1"), "Warning")
	has(t, p.ok("watches list pay"), "warning:")
	equal(t, "without a currency", amountIn(webhook.Payment{}, new(int64(1250))), "1250 minor units")
}

func TestWatchesAddRefusesADoubtfulTable(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.withBank()
	for input, want := range map[string]string{
		"id,reference\np1,a\np1,b\n": "line 3: p1 stands on an earlier line with another reference",
		"id,payment_id\n1,p1\n":      `both "id" and "payment_id"`,
		"id,total\np1,5\nTotal,5\n":  `line 3: "Total" begins a row of totals`,
		"id\np1\n```\n":              "line 3: \"```\" is not an id alone",
		"p1\nid\np2\n":               "line 1 looks like a payment",
		"p1\n123456.0\n":             "line 2: 123456.0 is an id that a spreadsheet has formatted",
		"id,account\np1,a b\n":       "line 2: account:",
		"pago,orden\np1,a\n":         "--id-column",
		"\nPago\np1\n":               `line 2: "Pago" looks like a heading; add --id-column "Pago"`,
		"id_pago\npi_1\n":            `"id_pago" looks like a heading`,
		"Operación\n":                `"Operación" looks like a heading`,
	} {
		has(t, p.typing(input).fails("watches add pay --file -"), want)
	}
	has(t, p.fails("watches add pay --file - --reference a"), "--reference-column")
	has(t, p.ok("watches list pay"), "No watches")
}

func TestAnIDWithoutADigitIsNoHeading(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.withBank()
	has(t, p.typing("tr_WDqYK\ntr_7UhSN\n").ok("watches add pay --file -"), "Watching 2 payments")
	has(t, p.typing("tr_WDqYK\n").ok("watches add pay --file -"), "Watching 1 payment")
	has(t, p.typing("id\nabc\n").ok("watches add pay --file -"), "Watching 1 payment")
	has(t, p.typing("Pago\np1\n").ok("watches add pay --file - --id-column Pago"), "Watching 1 payment")
}

func TestASourceCanSettleOnlyOrdersOrOnlyPayments(t *testing.T) {
	t.Parallel()
	p, mock := newPlatform(t), providertest.MercadoPago(providertest.Options{ListDelay: time.Hour})
	api := httptest.NewServer(mock)
	t.Cleanup(api.Close)
	order, _ := mock.Begin(providertest.Sale{Flow: providertest.Order, Amount: 1250, Reference: "order-1"})
	mock.Move(order, providertest.Paid)
	payment := mock.Truth(order).IDs[1]
	for kind, ids := range map[string][2]string{"orders": {order, payment}, "payments": {payment, order}} {
		chosen, other := ids[0], ids[1]
		has(t, p.ok("sources create mercadopago --tenant acme --id "+kind+" --reconcile-settle "+kind+
			" --reconcile-token "+providertest.Token+" --reconcile-base-url", api.URL), "Settles only "+kind)
		// A lookup of the other kind gives no payment, even before the chosen one has been seen.
		_, stdout, _ := p.typing("id\n" + other + "\n").run("reconcile diff " + kind + " --file - --id-column id")
		has(t, stdout, "settles only "+kind)
		p.ok("watches add", kind, chosen)
		p.until("payments list --source "+kind, chosen)
		p.ok("watches add", kind, other)
		has(t, p.until("watches show "+kind+" "+other, chosen), "Same as "+chosen)
		listed := p.ok("payments list --source", kind)
		has(t, listed, "paid 12.50 PEN")
		lacks(t, listed, other)
	}
	lacks(t, p.ok("sources update orders --reconcile-settle", ""), "Settles")
}

func TestWatchesTakeTheirAccountFromTheFileOrTheFlag(t *testing.T) {
	t.Parallel()
	p, api := newPlatform(t), httptest.NewServer(&bank{})
	t.Cleanup(api.Close)
	p.ok("sources create stripe --tenant acme --id in --reconcile-token t --reconcile-base-url", api.URL)
	added := asLines[webhook.Watch](p.typing("Payment ID,Account\npi_1,acct_1\npi_2,\n"),
		"watches add in --file - --account acct_2")
	equal(t, "accounts", added[0].Account+" "+added[1].Account, "acct_1 acct_2")
}

func TestACheckoutSessionIsShownAsItsPayment(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	api := httptest.NewServer(&bank{payments: map[string]string{
		"cs_1":     `{"id":"cs_1","object":"checkout.session","mode":"payment","status":"complete","payment_status":"paid","payment_intent":"pi_1"}`,
		"cs_open":  `{"id":"cs_open","object":"checkout.session","mode":"payment","status":"open","payment_status":"unpaid","payment_intent":null}`,
		"pi_1":     `{"id":"pi_1","object":"payment_intent","status":"succeeded","amount":5000,"amount_received":5000,"currency":"usd"}`,
		"sessions": `{"object":"list","has_more":false,"data":[]}`,
	}})
	t.Cleanup(api.Close)
	p.ok("sources create stripe --tenant acme --id in --reconcile-token t --reconcile-base-url", api.URL)
	_, stdout, _ := p.typing("id,state\ncs_1,pending\ncs_open,paid\n").
		run("reconcile diff in --file - --id-column id --state-column state")
	has(t, stdout, "cs_1 (pi_1) differs", "cs_open unknown", "no payment of its own")
	p.ok("watches add in cs_1")
	has(t, p.until("watches show in cs_1", "50.00 USD"), "Same as pi_1")
	has(t, p.ok("payments show cs_1 --source in"), "pi_1", "50.00 USD", "payment.reconciled")
}

func TestStatusCheckFollowsASourcesHealth(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, func(c *server.Config) { c.FailingAfter = time.Millisecond })
	b := p.withBank()
	b.put("p1", "approved", 1, "USD")
	b.answerAll(http.StatusUnauthorized)
	p.ok("endpoints create --tenant acme", newShop(t, http.StatusOK).url)
	p.ok("reconcile status --check")
	p.ok("watches add pay p1")
	has(t, p.until("reconcile status", "failing"), "answered 401")
	has(t, p.ok("sources list"), "failing")
	for _, command := range []string{"reconcile status --check", "reconcile status pay --check --json"} {
		code, _, stderr := p.run(command)
		equal(t, command, code, exitFailure)
		has(t, stderr, "the source pay is failing since", "answered 401")
	}
	b.answerAll(0)
	p.ok("reconcile run pay")
	p.until("reconcile status", "healthy")
	lacks(t, p.ok("reconcile status --check")+p.ok("reconcile status pay --check"), "answered 401")
}

func TestSettingsOfThePaymentsShape(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.withBank()
	set := p.ok("sources update pay --keep-headers X-Trace --reconcile-recheck 2h,3d --reconcile-amount-field a --reconcile-refunded-field r " +
		"--reconcile-amount-units major --reconcile-currency-field c --reconcile-currency BRL --reconcile-reference-field o " +
		"--reconcile-states paid=ok,fine,failed=no --reconcile-header Api-Version:7 --reconcile-header X-Key:hunter2")
	has(t, set, "Kept headers X-Trace", "Recheck 2h, 3d", "States paid=ok,fine failed=no", "Api-Version: 7",
		"Health healthy",
		"Amount field a Refunded field r Amount units major Currency field c Currency BRL Reference field o")
	lacks(t, set, "hunter2")
	has(t, p.ok("sources update pay --reconcile-recheck never --reconcile-states expired=no"),
		"Recheck never States expired=no Amount")
	reset := p.ok("sources update pay --reconcile-every 2m --reset keep-headers,reconcile-headers,reconcile-recheck,reconcile-states")
	lacks(t, reset, "X-Trace", "Api-Version", "never", "States")
	has(t, reset, "every 2m", "Currency BRL")
	has(t, p.fails("sources update pay --reconcile-states settled=ok"), "the states are pending")
	has(t, p.fails("sources update pay --reconcile-recheck soon"), "or never")
	has(t, p.fails("sources update pay --reconcile-header Host:x"), "--reconcile-header:")
	has(t, p.fails("sources update pay --reconcile-settle orders"), "--reconcile-settle: applies only")
	has(t, p.fails("sources update pay --reconcile-recheck 1h --reset reconcile-recheck"), "both set and reset")
}
