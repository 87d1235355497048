package catalog_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	vectorBody     = `{"id":"evt_1","note":"café"}`
	textSecret     = "example-secret"
	standardSecret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
	otherSecret    = "whsec_ICEiIyQlJicoKSorLC0uLzAxMjM0NTY3"

	standardMAC = "v1,vid8QGFQayAH+fFNbIe5wJPPHyksK2KWk34b5ceBg1U="
	stripeMAC   = "00ca6cfd1b9ca386cf0baea706ced74ef0a8a1d4d3133eeebb3421f9426075ef"
	bodyMAC     = "aaab18866ff175d948dc65a5bf391c414912885b2397d9f02d3320b555bcd3f2"
	shopifyMAC  = "qqsYhm/xddlI3GWlvzkcQUkSiFsjl9nwLTMgtVW80/I="
	paddleMAC   = "41cfd65829652783dc765e842e70ca4b73f35b39258ada034cc506698ebc3aa4"
)

// documented returns the sources that the manual shows or once showed, by id, and fails if one is not valid.
func documented(t testing.TB) map[string]webhook.SourceSettings {
	t.Helper()
	var page string
	for _, name := range append(must(filepath.Glob("../../../docs/providers/*.md")), "testdata/released.md") {
		page += strings.ReplaceAll(string(must(os.ReadFile(name))), "\r", "")
	}
	sources := map[string]webhook.SourceSettings{}
	for _, match := range regexp.MustCompile(
		"(?s)```json\n\\{\\s*\"id\": \"(.*?)\",(.*?)\"secret\": \".*?\",?(.*?)```").
		FindAllStringSubmatch(page, -1) {
		sources[match[1]] = settings("{" + match[2] + `"description":""` + regexp.MustCompile(`^\s*"`).
			ReplaceAllString(match[3], `,"`))
		if err := catalog.Validate(sources[match[1]], ""); err != nil {
			t.Errorf("the documented source %s: %v", match[1], err)
		}
	}
	if len(sources) != strings.Count(page, "```json") {
		t.Fatalf("read only %d of the documented sources", len(sources))
	}
	return sources
}

type vector struct {
	name, source, secret, dataID string
	header                       http.Header
	timed                        bool
}

// vectors hold signatures that were not computed by this package. Their sources are those of the docs.
var vectors = []vector{
	{
		"standard", "billing", standardSecret, "",
		headers("webhook-id", "msg_1", "webhook-timestamp", "1700000000", "webhook-signature", standardMAC), true,
	},
	{
		"svix", "billing", standardSecret, "",
		headers("svix-id", "msg_1", "svix-timestamp", "1700000000", "svix-signature", "v1a,AAAA "+standardMAC), true,
	},
	{
		"chasqui", "platform", standardSecret, "",
		headers("webhook-id", "msg_1", "webhook-timestamp", "1700000000", "webhook-signature", standardMAC), true,
	},
	{"stripe", "stripe", "whsec_example", "", headers("Stripe-Signature", "t=1700000000,v1="+stripeMAC), true},
	{
		"stripe rotating", "stripe", "whsec_example", "",
		headers("Stripe-Signature", "t=1700000000,v1=zz,v1="+stripeMAC+",v1="+bodyMAC+",v0=00"), true,
	},
	{"mercadopago", "mercadopago", textSecret, "123456", headers("x-request-id", "req-1",
		"x-signature", "ts=1700000000,v1=97891ef47174f81e64d707c2ebb0eb456c28488287862f67fb968e3d5cc595f4"), false},
	{"mercadopago without request id", "mercadopago", textSecret, "123456", headers(
		"x-signature", " TS = 1700000000 , v1 = 4ba233cdacad96fab907b1e22c86365237a3ce4f2effb8c5660f8a9371230cc9"),
		false},
	{"mercadopago case kept", "mercadopago", textSecret, "ORD01ABC", headers("x-request-id", "req-1",
		"x-signature", "ts=1700000000000,v1=7aafdaa7574d067ddadf1ea8e785f94b93f2f8d71a0f28f465202525022d2ca0"), false},
	{"mercadopago lower-cased", "mercadopago", textSecret, "ORD01ABC", headers("x-request-id", "req-1",
		"x-signature", "ts=1700000000000,v1=a1d300d1cd15a4392f1c2684fa922468e00bcb60c840340adc518732c9d62217"), false},
	{"github", "github", textSecret, "", headers("X-Hub-Signature-256", "sha256="+bodyMAC), false},
	{"shopify", "shopify", textSecret, "", headers("X-Shopify-Hmac-Sha256", shopifyMAC), false},
	{"shopify events", "shopify", textSecret, "", headers("shopify-hmac-sha256", shopifyMAC), false},
	{"razorpay", "razorpay", textSecret, "", headers("X-Razorpay-Signature", bodyMAC), false},
	{"paddle", "paddle", textSecret, "", headers("Paddle-Signature", "ts=1700000000;h1="+paddleMAC), true},
	{
		"paddle rotating", "paddle", textSecret,
		"", headers("Paddle-Signature", "ts=1700000000;h1="+bodyMAC+";h1="+paddleMAC), true,
	},
	{"mollie", "mollie", textSecret, "", headers("X-Mollie-Signature", "sha256="+bodyMAC), false},
	{"dlocal", "dlocal", textSecret, "", dLocalHeaders, false},
	{"paystack", "paystack", textSecret, "", headers("x-paystack-signature",
		"e94c52d4a42b7b98f41d1af43b82f46e8873200704e2c2a52e87daa99baccad8a6145d48f1f25390ce4a8c036fdc33244fd6a06627b49124a39e6082aad912bf"), false},
	{"released razorpay", "released-razorpay", textSecret, "", headers("X-Razorpay-Signature", bodyMAC), false},
	{
		"released paddle", "released-paddle", textSecret, "",
		headers("Paddle-Signature", "ts=1700000000;h1="+bodyMAC+";h1="+paddleMAC), true,
	},
	{"released dlocal", "released-dlocal", textSecret, "", dLocalHeaders, false},
}

var dLocalHeaders = headers("X-Date", "2023-11-14T22:13:20.000Z",
	"Authorization", "V2-HMAC-SHA256, Signature: 5755c359a27b68deee54f17a88a9bb89b897788326e5cdb0c5a47f72836158aa")

func TestVectors(t *testing.T) {
	sources := documented(t)
	for _, v := range vectors {
		t.Run(v.name, func(t *testing.T) {
			signed := provider.Request{
				Header: v.header, Query: url.Values{"data.id": {v.dataID}}, Body: []byte(vectorBody),
			}
			sample{
				settings: sources[v.source], secret: v.secret, otherSecret: otherSecret, request: signed,
				timed: v.timed,
			}.check(t)
		})
	}
}

func TestHMACSignedText(t *testing.T) {
	p := valid(t, settings(
		`{"provider":"hmac","hmac":{"header":"Sig","timestamp_header":"At","signed_text":"{header:Id}\n{timestamp}\n{body}"}}`), textSecret)
	for _, c := range []struct {
		id, at string
		want   webhook.RefusalCause
	}{
		{"a", "1700000000", ""},
		{"a", "1700000000123", ""},
		{"a", "2023-11-14T17:13:20-05:00", ""},
		{"a", "1700000400123", webhook.RefusedClock},
		{"a", "9223372036854775807", webhook.RefusedClock},
		{"a", "-9223372036854775808", webhook.RefusedClock},
		{"a", "yesterday", webhook.RefusedClock},
		{"a", "", webhook.RefusedUnsigned},
		{"", "1700000000", webhook.RefusedUnsigned},
	} {
		header := headers("Id", c.id, "At", c.at, "Sig", strings.ToUpper(hexMAC(c.id+"\n"+c.at+"\n{timestamp}")))
		if _, err := receive(p, provider.Request{Header: header, Body: []byte("{timestamp}")},
			epoch); causeOf(err) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
