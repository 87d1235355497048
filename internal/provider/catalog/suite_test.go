package catalog_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// subject is a provider, as the tests of the files suite_*_test.go see it.
type subject struct {
	name string

	// A provider with a lookup has a mock. Any other has the settings of a source, and a way to sign.
	newMock func(providertest.Options) *providertest.Mock
	flows   []providertest.Flow // those beside Direct
	source  string
	secret  func(key string) string // spells a key as the provider gives it
	sign    func(event string) provider.Request

	timed    bool             // the signature holds for 5 minutes
	statuses webhook.StateMap // all that the provider's sources name

	list     listKind
	lists    int           // how many a run of catch-up reads
	kept     time.Duration // how long the provider lists a change, unless that is for ever
	badLists []badList
}

type listKind int

const (
	noList listKind = iota
	eventsInOrder
	eventsInAnyOrder
	payments
)

// badList is an answer to every request of catch-up, and a part of the failure that it must cause.
type badList struct {
	status     int
	body, want string
}

func words(text string) []string { return strings.Fields(text) }

func inBase64(key string) string { return base64.StdEncoding.EncodeToString([]byte(key)) }

func asText(key string) string { return key }

var subjects = []subject{
	{
		name: "chasqui", source: readers["chasqui"], secret: inBase64, sign: signedEvent, timed: true,
		badLists: []badList{
			{200, `{"next":"c"}`, "no list"},
			{200, `{"data":[]}`, "no next"},
			{200, `{"data":[],"next":"c","more":true}`, "does not move on"},
			{410, `{"next":"c"}`, "does not move on"},
			{410, `{"next":"c`, "410"},
			{410, `{}`, "410"},
		},
	},
	{name: "standard", source: readers["standard"], secret: inBase64, sign: signedEvent, timed: true},
	{name: "github", source: readers["github"], secret: asText, sign: signedEvent},
	{name: "shopify", source: readers["shopify"], secret: asText, sign: signedEvent},
	{
		name: "token", source: `{"provider":"token","token":{"header":"X-Key","id_field":"id"}}`,
		secret: longEnough, sign: eventWithToken,
	},
	{
		name: "adyen", source: `{"provider":"adyen","capture":"automatic"}`, sign: signedItems,
		secret: func(key string) string { return hex.EncodeToString([]byte(key)) },
	},
	{
		name: "hmac", newMock: providertest.Generic, timed: true,
		statuses: webhook.StateMap{
			Pending: words("open processing"), Paid: words("paid disputed"), Refunded: words("refunded"),
			ChargedBack: words("charged_back"), Failed: words("declined"), Expired: words("expired"),
		},
	},
	{
		name: "stripe", newMock: providertest.Stripe, flows: []providertest.Flow{providertest.Checkout}, timed: true,
		statuses: webhook.StateMap{
			Pending:    words("requires_payment_method requires_confirmation requires_action processing"),
			Authorized: words("requires_capture"), Paid: words("succeeded"), Cancelled: words("canceled"),
		},
		list: eventsInOrder, lists: 1, kept: 30 * webhook.Day,
		badLists: []badList{
			{200, `{"data":{},"has_more":false}`, "no list"},
			{200, `{"data":[]}`, "how to go on"},
			{200, `{"data":[],"has_more":true}`, "how to go on"},
			{200, `{"data":[{}],"has_more":true}`, "does not move on"},
			{200, `{"data":[{"id":"evt_1"}],"has_more":true}`, "does not move on"},
		},
	},
	{
		name: "mercadopago", newMock: providertest.MercadoPago, flows: []providertest.Flow{providertest.Order},
		statuses: webhook.StateMap{
			Pending: words("pending in_process"), Authorized: words("authorized"), Paid: words("approved in_mediation"),
			Refunded: words("refunded"), ChargedBack: words("charged_back"), Failed: words("rejected"),
			Cancelled: words("cancelled"),
		},
		list: payments, lists: 1, kept: 399 * webhook.Day,
		badLists: []badList{
			{200, `{"results":null,"paging":{"total":0}}`, "no list"},
			{200, `{"results":[]}`, "how to go on"},
			{200, `{"results":[],"paging":{"total":5}}`, "how to go on"},
			{200, `{"results":[{}],"paging":{"total":1}}`, "without an id"},
			{200, `{"results":[{"id":1}],"paging":{"total":2}}`, "date_last_updated"},
		},
	},
	{
		name: "paypal", newMock: providertest.PayPal, flows: []providertest.Flow{providertest.Order},
		statuses: webhook.StateMap{
			Pending: words("PENDING"), Paid: words("COMPLETED PARTIALLY_REFUNDED"), Refunded: words("REFUNDED"),
			Failed: words("DECLINED FAILED"),
		},
		list: eventsInAnyOrder, lists: 1, kept: 30 * webhook.Day,
		badLists: []badList{
			{200, `{}`, "no list"},
			{200, `{"events":{},"count":1}`, "no list"},
			{
				200, `{"events":[{"id":"WH-1"}],"links":[{"rel":"next","href":"https://api.paypal.com/v1/notifications/webhooks-events?index_id=1"}]}`, "does not move on",
			},
		},
	},
	{
		name: "mollie", newMock: providertest.Mollie,
		statuses: webhook.StateMap{
			Pending: words("open pending"), Authorized: words("authorized"), Paid: words("paid"),
			Failed: words("failed"), Cancelled: words("canceled"), Expired: words("expired"),
		},
		list: payments, lists: 3,
		badLists: []badList{
			{200, `{}`, "no list"},
			{200, `{"count":1,"_embedded":{"payments":[{"id":"tr_1"}]}}`, "createdAt"},
			{
				200, `{"count":1,"_embedded":{"payments":[{"id":"tr_1","createdAt":"2030-01-01T00:00:00+00:00"}]},"_links":{"next":{"href":"/v2/payments?from=tr_1"}}}`, "does not move on",
			},
		},
	},
	{
		name: "paddle", newMock: providertest.Paddle, timed: true,
		statuses: webhook.StateMap{
			Pending: words("draft ready billed past_due"), Paid: words("paid completed"), Cancelled: words("canceled"),
		},
		list: eventsInOrder, lists: 1, kept: 90 * webhook.Day,
		badLists: []badList{
			{200, `{"meta":{"pagination":{"has_more":false}}}`, "no list"},
			{200, `{"data":[]}`, "how to go on"},
			{200, `{"data":[],"meta":{"pagination":{"has_more":true}}}`, "how to go on"},
			{200, `{"data":[{"event_id":"evt_1"}],"meta":{"pagination":{"has_more":false}}}`, "occurred_at"},
			{
				200, `{"data":[{"event_id":"evt_1","occurred_at":"2030-01-01T00:00:00Z"}],"meta":{"pagination":{"has_more":true}}}`, "does not move on",
			},
		},
	},
	{
		name: "razorpay", newMock: providertest.Razorpay,
		statuses: webhook.StateMap{
			Pending: words("created"), Authorized: words("authorized"), Paid: words("captured"),
			Refunded: words("refunded"), Failed: words("failed"),
		},
		list: payments, lists: 3,
		badLists: []badList{
			{200, `{"entity":"collection","count":1}`, "no list"},
			{200, `{"items":[{"id":"pay_1"}]}`, "created_at"},
			{400, `{"error":{"code":"BAD_REQUEST_ERROR"}}`, "400"},
			// A list that takes no notice of skip.
			{
				200, `{"items":[` + strings.Repeat(`{"id":"pay_1","created_at":1900000000},`, 99) +
					`{"id":"pay_2","created_at":1900000000}]}`, "does not move on",
			},
		},
	},
	{
		name: "square", newMock: providertest.Square,
		statuses: webhook.StateMap{
			Pending: words("PENDING"), Authorized: words("APPROVED"), Paid: words("COMPLETED"), Failed: words("FAILED"),
			Cancelled: words("CANCELED"),
		},
		list: payments, lists: 4, kept: 365 * webhook.Day,
		badLists: []badList{
			{200, `[]`, "no list"},
			{200, `{"payments":{}}`, "no list"},
			{200, `{"errors":[{"code":"INTERNAL_SERVER_ERROR"}]}`, "no list"},
			{200, `{"cursor":"c"}`, "does not move on"},
			{200, `{"disputes":[{"id":"d"}]}`, "created_at"},
		},
	},
}

func TestSuiteHasEveryProvider(t *testing.T) {
	for _, name := range catalog.Names() {
		i := slices.IndexFunc(subjects, func(s subject) bool { return s.name == name })
		if i < 0 {
			t.Errorf("the provider %q needs a row in subjects", name)
		} else if lists := catalog.CatchesUp(subjects[i].reconciling()); lists != (len(subjects[i].badLists) > 0) {
			t.Errorf("%s has a list: %t, and its row says otherwise", name, lists)
		}
	}
}

// forEach runs a test on the subjects that it applies to.
func forEach(t *testing.T, applies func(subject) bool, test func(*testing.T, subject)) {
	t.Helper()
	for _, s := range subjects {
		if applies(s) {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				test(t, s)
			})
		}
	}
}

func everyOne(subject) bool { return true }

func (s subject) hasMock() bool { return s.newMock != nil }

func (s subject) hasList() bool { return s.list != noList }

func (s subject) reconciling() webhook.SourceSettings {
	if s.hasMock() {
		return s.newMock(providertest.Options{}).Settings(unusedURL)
	}
	return webhook.SourceSettings{
		Provider: s.name, Reconcile: &webhook.Reconcile{BaseURL: unusedURL, Token: providertest.Token},
	}
}

// signedEvent signs an event of that id for each provider that names its events in a header.
func signedEvent(event string) provider.Request {
	body := fmt.Sprintf(`{"id":%q,"type":"payment.paid"}`, event)
	r := signedForAll(body, "")
	r.Query = nil
	for _, name := range []string{"webhook-id", "X-GitHub-Delivery", "X-Shopify-Webhook-Id"} {
		r.Header.Set(name, event)
	}
	r.Header.Set("webhook-signature", "v1,"+inBase64(string(rawMAC(event+".1700000000."+body))))
	return r
}

// signedItems is a request of Adyen's with two items, of which only the last has the amount 1000.
func signedItems(event string) provider.Request {
	item := func(code string, value int) string {
		signature := rawMAC(fmt.Sprintf("%s::Shop:order-1:%d:EUR:%s:true", event, value, code))
		return fmt.Sprintf(
			`{"NotificationRequestItem":{"additionalData":{"hmacSignature":%q},"amount":{"currency":"EUR","value":%d},"eventCode":%q,`+
				`"merchantAccountCode":"Shop","merchantReference":"order-1","pspReference":%q,"success":"true"}}`,
			inBase64(string(signature)), value, code, event)
	}
	return provider.Request{
		Header: headers("Content-Type", provider.JSONType),
		Body: []byte(`{"live":"true","notificationItems":[` + item("PENDING", 999) + "," + item("AUTHORISATION",
			1000) + "]}"),
	}
}
