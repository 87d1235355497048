package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type action = chromedp.Action[chromedp.Void]

type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testdb.Skip(t, "chromium is not on PATH")
	}
	// A browser that is killed leaves folders in TMPDIR. The path of t.TempDir can be too long for the socket among them.
	scratch, err := os.MkdirTemp("", "browser")
	servertest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 900),
		chromedp.DisableGPU, chromedp.StartTimeout(servertest.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("accept-lang", "en"), chromedp.Flag("ignore-certificate-errors", true),
		chromedp.Flag("site-per-process", true), chromedp.Flag("disable-features", "Translate"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Env("TMPDIR="+scratch),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	// This bounds a whole test, of which a long one takes minutes on a starved machine.
	ctx, giveUp := context.WithTimeout(context.Background(), 10*servertest.Patience)
	t.Cleanup(giveUp)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return browser{t, ctx}
}

func (b browser) do(steps ...action) {
	b.t.Helper()
	servertest.Must(b.t, chromedp.Do(b.ctx, steps...))
}

// open takes steps that lead to another page, and waits for it.
func (b browser) open(status int, steps ...action) {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, steps...)
	servertest.Must(b.t, err)
	if int(response.Status) != status {
		b.t.Fatalf("%s: HTTP %d, want %d", response.URL, response.Status, status)
	}
}

// until waits for an expression to hold. It asks again after an error, which a page that is being replaced gives.
func (b browser) until(expression string) {
	b.t.Helper()
	servertest.Eventually(b.t, expression, func() bool {
		holds, err := chromedp.Run(b.ctx,
			chromedp.Evaluate[bool]("document.readyState === 'complete' && Boolean("+expression+")"))
		return err == nil && holds
	})
}

func (b browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

func (b browser) evaluate(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	servertest.Must(b.t, err)
	return text
}

// tabTo presses Tab until an element has the focus.
func (b browser) tabTo(selector string) {
	b.t.Helper()
	for range 40 {
		if b.evaluate(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

func click(selector string) action { return chromedp.Click(chromedp.CSS(selector)) }

func TestSupportPutsAPaymentRightByKeyboard(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	b := newBrowser(t)
	w.failedPayment("acme", "pay_1")
	enter := chromedp.KeyEvent(kb.Enter)

	b.open(http.StatusOK, chromedp.Navigate(w.URL))
	b.until("document.activeElement.id === 'key'")
	b.open(http.StatusOK, chromedp.KeyEvent(w.API.Key), enter)
	b.sees("LIVE", "Deliveries have failed")
	// unlike a keyboard, chromedp types the slash even when its keydown is cancelled
	b.do(chromedp.KeyEvent("/" + kb.Backspace))
	b.until("document.activeElement.id === 'search'")
	b.open(http.StatusOK, chromedp.KeyEvent("pay_1"), enter)
	b.sees("approved", "Failed")
	b.tabTo(".lead a")
	b.open(http.StatusOK, enter)
	b.sees("Attempt 2", "Every attempt failed", markup)
	if b.evaluate("document.getElementById('injected') || document.title === 'injected'") != "false" {
		t.Error("a payload or an answer became markup")
	}

	b.evaluate("navigator.clipboard.writeText = async (text) => { window.copied = text }")
	b.tabTo("[data-copy=report]")
	b.do(enter)
	b.until("window.copied")
	var report webhook.Report
	copied := b.evaluate("window.copied")
	servertest.Must(t, json.Unmarshal([]byte(copied), &report))
	if report.EventID != "evt_1" || *report.PaymentID != "pay_1" || len(report.Deliveries[0].Attempts) != 2 ||
		strings.Contains(copied, "injected") {
		t.Errorf("copied %s", copied)
	}

	w.mended.Store(true)
	b.tabTo("[popovertarget=replay]")
	b.do(enter)
	b.until("document.activeElement.name === 'reason'")
	b.open(http.StatusOK, chromedp.KeyEvent("ticket 7"), enter)
	b.sees("Replay started", "Attempt 3", "Delivered") // without a reload
	if entry := w.audit()[0]; entry.Action != "event.replay" || webhook.ZeroIfNull(entry.Reason) != "ticket 7" {
		t.Errorf("audited %+v", entry)
	}
}

func TestAMerchantUsesThePortalOnAPhone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("rival", "pay_rival")
	w.mended.Store(true)
	link := w.portalLink("acme")
	platform := httptest.NewServer(http.HandlerFunc(func(page http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(page, `<!doctype html><a id="portal" href="%s">Webhooks</a>`, link)
	}))
	t.Cleanup(platform.Close)
	b := newBrowser(t)
	fits := func() { b.until("document.documentElement.scrollWidth <= 360") }

	// To a browser, localhost is another site than 127.0.0.1.
	b.do(chromedp.EmulateViewport(360, 740),
		chromedp.Navigate(strings.Replace(platform.URL, "127.0.0.1", "localhost", 1)), click("#portal"))
	b.sees("Merchant portal", "No events yet")
	b.open(http.StatusOK, click(".empty a"))
	b.open(http.StatusOK, click(".empty a"))
	b.open(http.StatusOK, chromedp.SendKeys(chromedp.CSS("[name=url]"), w.merchant+"/"+strings.Repeat("long", 20)),
		click("#save"))
	b.sees("Endpoint created", "whsec_")
	fits()
	b.open(http.StatusOK, click("#test"))
	b.sees("chasqui.test", "Delivered")
	b.open(http.StatusOK, click("[name=language][value=es]"))
	b.sees("chasqui.test", "Entregado", "PRODUCCIÓN")
	fits()

	for _, path := range []string{"event?tenant=rival&id=evt_1", "endpoint?tenant=rival&id=shop", "audit"} {
		b.open(http.StatusForbidden, chromedp.Navigate(w.URL+"/console/"+path))
		b.sees("Sin acceso")
	}
	b.open(http.StatusOK, chromedp.SendKeys(chromedp.CSS("#search"), "pay_rival"+kb.Enter))
	b.sees("No hay nada con este id")

	b.open(http.StatusUnauthorized, click("#sign-out"))
	b.do(chromedp.Navigate(platform.URL), click("#portal"))
	b.sees("Este enlace caducó o ya se usó")
}

func TestAPhoneShowsEveryTabAndLinksAreEasyToHit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, migrated.SQLite(t))
	w.failedPayment("acme", "pay_1")
	b := newBrowser(t)
	b.signInAt(w.URL, w.API.Key)
	b.open(http.StatusOK, click("[name=language][value=pt]"))
	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range []string{"events?tenant=acme", "event?tenant=acme&id=evt_1"} {
		b.open(http.StatusOK, chromedp.Navigate(w.URL+"/console/"+path))
		if hard := b.evaluate(`[...document.querySelectorAll("main a")].filter(a => {
			const box = a.getBoundingClientRect()
			return a.checkVisibility() && (box.right > innerWidth || box.height < 40)
		}).map(a => a.innerText)`); hard != "" {
			t.Errorf("%s has links that are small or out of sight: %s", path, hard)
		}
	}
}
