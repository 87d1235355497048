package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/tool/sample"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
	"github.com/chasqui-hooks/chasqui/receiver"
)

func parseBody(t *testing.T, body []byte) webhook.Envelope {
	t.Helper()
	event, err := webhook.ParseEnvelope(body)
	servertest.Must(t, err)
	return event
}

// nextSigned returns the next webhook, which must be signed with the secret and agree with /openapi.json.
func nextSigned(t *testing.T, handler *servertest.Receiver, secret string) servertest.Webhook {
	t.Helper()
	got := handler.Next()
	verifier, err := receiver.NewVerifier(secret)
	servertest.Must(t, err)
	servertest.Must(t, verifier.Verify(got.Header, got.Body))
	equal(t, "webhook-id", got.ID, parseBody(t, got.Body).ID)
	return got
}

// The server is given each sample's data as its provider's answer, and must then send the sample's own bytes.
func TestEachStoryIsWhatAServerSends(t *testing.T) {
	t.Parallel()
	p, secret := newPlatform(t), signing.NewSecret()
	provider, laptop, production :=
		p.withBank(), servertest.Receive(t, http.StatusOK), servertest.Receive(t, http.StatusOK)
	p.ok("endpoints create --tenant acme", production.URL)
	for _, story := range sample.Stories {
		has(t, local(t).ok("sample"), story.Name+" "+story.About)
		local(t).ok("sample "+story.Name+" --live --source pay --amount 1001 --currency kwd --secret "+secret+" --to "+
			laptop.URL+" --reference", `a "<b>`)
		if laptop.Unread() < 2 {
			t.Errorf("%s has %d events", story.Name, laptop.Unread())
		}
		for laptop.Unread() > 0 {
			sent := nextSigned(t, laptop, secret).Body
			made := parseBody(t, sent)
			provider.mu.Lock()
			provider.payments[made.Resource.ID] = string(made.Data)
			provider.mu.Unlock()
			p.node.Do(http.MethodPut, "/v1/tenants/acme/sources/pay/watches/"+made.Resource.ID, nil)
			served := parseBody(t, production.Next().Body)
			served.ID, served.Timestamp, served.Resource.Version = made.ID, made.Timestamp, made.Resource.Version
			want, err := served.Bytes()
			servertest.Must(t, err)
			equal(t, story.Name, string(sent), string(want))
		}
	}
}

func TestEachStoryOfAnOrderGoesThroughItsStates(t *testing.T) {
	want := map[string]string{
		"order-paid":         "open; paid, 1001 of 1001 paid",
		"order-two-cards":    "open; partly_paid, 600 of 1001 paid; paid, 1001 of 1001 paid",
		"order-paid-twice":   "open; paid, 1001 of 1001 paid; overpaid, 2002 of 1001 paid",
		"order-short":        "open; partly_paid, 600 of 1001 paid",
		"order-expired":      "open; expired",
		"order-paid-late":    "open; expired; paid, 1001 of 1001 paid",
		"order-refunded":     "open; paid, 1001 of 1001 paid; refunded",
		"order-charged-back": "open; paid, 1001 of 1001 paid; charged_back",
	}
	laptop, secret := servertest.Receive(t, http.StatusOK), signing.NewSecret()
	for _, story := range sample.OrderStories {
		local(t).ok("sample " + story.Name + " --amount 1001 --secret " + secret + " --to " + laptop.URL)
		var states []string
		for laptop.Unread() > 0 {
			states = append(states, standingOf(parseBody(t, nextSigned(t, laptop, secret).Body).Head))
		}
		equal(t, story.Name, strings.Join(states, "; "), want[story.Name])
	}
}

func TestSamplePrintsFreshIDsUnlessGivenOne(t *testing.T) {
	first := func(command string) webhook.Envelope {
		line, _, _ := strings.Cut(local(t).ok(command), "\n")
		return parseBody(t, []byte(line))
	}
	a, b := first("sample paid"), first("sample paid")
	if a.ID == b.ID || a.Resource.ID == b.Resource.ID || *a.Payment.Reference == *b.Payment.Reference ||
		a.Environment != webhook.Test {
		t.Errorf("two runs gave %+v and %+v", a.Head, b.Head)
	}
	last := first("sample partly-refunded --payment pay_7 --reverse")
	equal(t, "the last version", resourceOf(last.Head)+" "+standingOf(last.Head),
		fmt.Sprintf("payment pay_7, version %d, succeeded paid, 1250 refunded",
			webhook.NextVersion(0, last.Timestamp.Std())))
}

func TestSampleReportsRefusalsAndBadInput(t *testing.T) {
	handler, secret := newShop(t, http.StatusOK), signing.NewSecret()
	handler.answer(http.StatusUnauthorized, "not "+secret+"\x1b[2J")
	code, stdout, stderr := local(t).run("sample paid --secret " + secret + " --to " + handler.url)
	equal(t, "exit code", code, exitFailure)
	has(t, stdout+stderr, "pending got 401", "paid got 401", "refused 2 of 2 webhooks")
	lacks(t, stdout+stderr, secret, "\x1b")

	for command, complaint := range map[string]string{
		"sample sold":                                                                  "there are order-paid, ",
		"sample --to " + handler.url:                                                   "name the story",
		"sample paid --to " + handler.url:                                              "--secret: is required with --to",
		"sample paid --secret x --to " + handler.url:                                   "--secret: must be whsec_",
		"sample paid --secret x --to nowhere":                                          "--to: ",
		"sample paid --amount 0":                                                       "--amount: must be from 1",
		"sample paid --amount 50.00":                                                   "minor units, such as 5000",
		"sample partly-refunded --amount 1":                                            "--amount: must be at least 2",
		"sample order-two-cards --amount 1":                                            "--amount: must be at least 2",
		"sample order-paid --provider stripe":                                          "--provider: sends no events about orders",
		"sample paid --currency dollars":                                               "--currency: must be a code",
		"sample paid --provider github":                                                "--provider: must be one of ",
		"sample paid --provider mercadopago --payment pay_1":                           "--payment: must be a number",
		"sample paid --secret " + secret + " --to http://" + servertest.FreeAddress(t): "that the handler is running",
	} {
		has(t, local(t).fails(command), complaint)
	}
}

func TestASourceTakesItsProvidersSamplesAsNewEvents(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	for _, provider := range sample.Providers() {
		to := p.node.URL + "/in/" + provider
		p.ok("sources create " + provider + " --tenant " + provider + " --id " + provider + " --secret ours" +
			onlyIf(provider == "square", " --notification-url "+to))
		sender, sent := local(t).with("--provider", provider, "--to", to, "--live"), 0
		for _, story := range sample.Stories {
			code, stdout, stderr := sender.run("sample " + story.Name + " --secret ours --currency EUR")
			if code != 0 && (story.Name != "expired" || !strings.Contains(stderr, "has no such story")) {
				t.Errorf("%s %s: %s%s", provider, story.Name, stdout, stderr)
			}
			sent += strings.Count(stdout, "got 200")
		}
		events := asLines[webhook.Event](p.terminalUser, "events list --limit 0 --tenant "+provider)
		equal(t, provider+"'s events, of which none may be a duplicate", len(events), sent)
		for _, event := range events {
			if event.Environment != webhook.Live || event.Type == webhook.TypeUnknown ||
				event.PaymentID() == "" && !strings.Contains(event.Type, "chargebacks_wh") {
				t.Errorf("%s: %+v", provider, event.Head)
			}
		}

		own := onlyIf(provider == "mollie", "tr_") + "4242"
		_, _, stderr := sender.run("sample refunded --secret ours --payment " + own)
		has(t, stderr, "will look this payment up at the real provider")
		has(t, p.ok("events list --tenant "+provider+" --resource "+own), own)
		has(t, sender.fails("sample paid --secret theirs"), "refused")
	}
}

func TestAProvidersSampleCarriesTheSale(t *testing.T) {
	printed := local(t).
		ok("sample partly-refunded --provider stripe --currency jpy --amount 800 --payment pi_mine --reference",
			`Mock1 "usd"`)
	has(t, printed, `"order_id":"Mock1 \"usd\""`, `"currency":"jpy"`, `"amount_refunded":200`,
		`"payment_intent":"pi_mine"`, `"livemode":false`)
	for line := range strings.Lines(printed) {
		equal(t, "valid JSON", json.Valid([]byte(line)), true)
	}
	has(t, local(t).ok("sample expired --provider stripe --payment cs_test_mine"), `"id":"cs_test_mine"`,
		"checkout.session.expired")
	has(t, local(t).ok("sample expired --provider stripe --payment pi_mine"), `"id":"pi_mine"`,
		"checkout.session.expired")
}
