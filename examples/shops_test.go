// Package examples holds the tests of the example shops.
package examples

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/cli"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/tool/check"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const tenant, account = "/v1/tenants/shop", "acct_1"

type shop struct {
	t                     *testing.T
	process               *servertest.Process
	language, url, secret string
	chasqui               *servertest.Node
}

// inEachLanguage runs a test on each shop, beside a server of its own.
func inEachLanguage(t *testing.T, test func(t *testing.T, s shop)) {
	for _, language := range []string{"go", "node", "php", "python"} {
		t.Run(language, func(t *testing.T) {
			address, db := servertest.FreeAddress(t), filepath.Join(t.TempDir(), "shop.db")
			_, port, _ := net.SplitHostPort(address)
			n := servertest.Start(t, filepath.Join(t.TempDir(), "chasqui.db"))
			process := servertest.NewProcess(t, commandOf(t, language, address, db, n.URL+tenant)...)
			s := shop{t, process, language, "http://" + address, signing.NewSecret(), n}
			process.Env = []string{
				"PORT=" + port, "WEBHOOK_SECRET=" + s.secret, "SHOP_DB=" + db, "CHASQUI_URL=" + n.URL,
				"CHASQUI_KEY=" + n.NewKey(webhook.Tenant{Env: webhook.Live, ID: "shop"}, webhook.ScopeFull).Token,
			}
			s.start()
			test(t, s)
		})
	}
}

func commandOf(t *testing.T, language, address, db, tenantURL string) []string {
	switch language {
	case "node":
		need(t, "node, and npm install in examples/express", "node", "-e", "require('./express/node_modules/libsql')")
		return []string{"node", script(t, "express/shop.js")}
	case "php":
		need(t, "php-cli and php-sqlite3", "php", "--ri", "pdo_sqlite")
		return []string{"php", "-S", address, script(t, "php/shop.php")}
	case "python":
		need(t, "python3", "python3", "-c", "import sqlite3")
		return []string{"python3", script(t, "python/shop.py")}
	}
	return []string{servertest.Build(t, "examples/shop"), "-listen", address, "-db", db, "-chasqui", tenantURL}
}

func need(t *testing.T, what, program string, args ...string) {
	if exec.CommandContext(t.Context(), program, args...).Run() != nil {
		testdb.Skip(t, "this needs "+what)
	}
}

// script reads the file, because Go caches a test's result by the files that the test itself reads.
func script(t *testing.T, path string) string {
	_, err := os.ReadFile(path)
	servertest.Must(t, err)
	return path
}

func (s shop) start() {
	s.process.Start()
	servertest.Eventually(s.t, "the shop listens", func() bool {
		if !s.process.Running() {
			s.t.Fatalf("the shop has exited:\n%s", s.process.Log())
		}
		response, err := http.Get(s.url + "/orders/none")
		return err == nil && response.Body.Close() == nil
	})
}

// try runs a command that ends where the shop's URL goes.
func (s shop) try(command string) {
	s.t.Helper()
	var out strings.Builder
	args := append(strings.Fields(command), s.url+"/webhooks", "--secret", s.secret)
	if code := cli.Run(s.t.Context(), args, cli.Streams{Out: &out, Err: &out}); code != 0 {
		s.t.Fatalf("%s: exit %d\n%s%s", command, code, &out, s.process.Log())
	}
}

// checkOut orders for 50.00 USD, and returns the answer's status.
func (s shop) checkOut(reference, source, paymentID string) int {
	s.t.Helper()
	checkout := `"checkouts":[{"source_id":%q,"id":%q,"account":%q}]`
	if s.language == "go" {
		checkout = `"source":%q,"payment_id":%q,"account":%q`
	}
	response, err := http.Post(s.url+"/orders", "application/json", strings.NewReader(fmt.Sprintf(
		`{"reference":%q,"amount":5000,"currency":"USD",`+checkout+`}`, reference, source, paymentID, account)))
	servertest.Must(s.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

// read returns an order's state and its number of shipments, such as "paid 1".
func (s shop) read(reference string) string {
	s.t.Helper()
	response, err := http.Get(s.url + "/orders/" + url.PathEscape(reference))
	servertest.Must(s.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return response.Status
	}
	var order struct {
		State      string
		Reconciled struct{ State string } // where the shop in Go has it
		Shipments  int
	}
	servertest.Must(s.t, json.NewDecoder(response.Body).Decode(&order))
	return fmt.Sprint(order.State+order.Reconciled.State, " ", order.Shipments)
}

func TestEachShopMeetsEveryDuty(t *testing.T) {
	inEachLanguage(t, func(t *testing.T, s shop) {
		// The check's clock stands still, so that a busy machine does not fail the duty to answer quickly.
		began := time.Now()
		report, err := check.Run(t.Context(), check.Options{
			URL: s.url + "/webhooks", Secret: s.secret, Timeout: servertest.Patience,
			Now: func() time.Time { return began },
		})
		servertest.Must(t, err)
		if !report.PassedStrictly() {
			servertest.Must(t, report.WriteText(t.Output()))
			t.Errorf("a duty is not met:\n%s", s.process.Log())
		}
	})
}

func TestOrdersEndRightAndOutliveACrash(t *testing.T) {
	stories := []struct{ sample, ending string }{
		{"order-paid", "paid 1"},
		{"order-two-cards", "paid 1"},
		{"order-paid-twice", "overpaid 1"},
		{"order-paid-twice --reverse", "overpaid 1"},
		{"order-short", "partly_paid 0"},
		{"order-expired", "expired 0"},
		{"order-paid-late", "paid 1"},
		{"order-refunded", "refunded 1"},
		{"order-refunded --reverse", "refunded 0"},
		{"order-charged-back", "charged_back 1"},
	}
	inEachLanguage(t, func(t *testing.T, s shop) {
		for i, story := range stories {
			if s.language == "go" { // It takes only the orders that it has stored.
				s.checkOut(fmt.Sprint("order-", i), "sample", "pay_1")
			}
			for range 2 {
				s.try(fmt.Sprintf("sample %s --reference order-%d --to", story.sample, i))
			}
		}
		s.process.Kill()
		s.start()
		for i, story := range stories {
			if got := s.read(fmt.Sprint("order-", i)); got != story.ending {
				t.Errorf("%s ended as %s, want %s", story.sample, got, story.ending)
			}
		}
	})
}

// A payment in a connected account is found only if the checkout's account reaches its watch.
func TestAnOrderShipsWithoutAnyWebhookOfTheProvider(t *testing.T) {
	inEachLanguage(t, func(t *testing.T, s shop) {
		stripe := providertest.Stripe(providertest.Options{})
		api := httptest.NewServer(stripe)
		defer api.Close()
		paymentID, _ := stripe.Begin(providertest.Sale{
			Flow: providertest.Direct, Amount: 5000, Currency: "USD", Account: account,
		})
		stripe.Move(paymentID, providertest.Paid)
		s.chasqui.Do(http.MethodPost, tenant+"/endpoints",
			`{"url":"`+s.url+`/webhooks","secret":"`+s.secret+`","event_types":["order.reconciled"]}`)
		s.chasqui.Do(http.MethodPost, tenant+"/sources", `{"id":"stripe","provider":"stripe",
			"reconcile":{"token":"`+providertest.Token+`","base_url":"`+api.URL+`"}}`)

		const reference = "Nº 7/2027 #1?"
		// The shop in Go puts its orders in the background. The others must not hide a refusal from the buyer.
		if s.language != "go" && s.checkOut(reference, "no-such-source", paymentID) != http.StatusBadGateway {
			t.Error("the checkout did not fail, though Chasqui refused the order")
		}
		if status := s.checkOut(reference, "stripe", paymentID); !webhook.Succeeds(status) {
			t.Fatalf("the checkout got %d:\n%s", status, s.process.Log())
		}
		servertest.Eventually(t, "the order is shipped", func() bool { return s.read(reference) == "paid 1" })
	})
}
