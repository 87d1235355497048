package mistakes

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/outbound"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/banktest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// side picks the application that a mistake strikes.
type side func(*world) *application

func shop(w *world) *application { return w.shop }

func merchant(w *world) *application { return w.merchant }

func patch(of side, wrong, right string) maker {
	return func(w *world) func() {
		w.try(http.MethodPatch, of(w).endpoint(), wrong)
		return func() { w.node.Do(http.MethodPatch, of(w).endpoint(), right) }
	}
}

func disable(of side) maker { return patch(of, `{"status":"disabled"}`, `{"status":"active"}`) }

func filter(of side, condition string) maker {
	return patch(of, `{"filter":[`+condition+`]}`, `{"filter":null}`)
}

func takeTypes(of side, types ...string) maker {
	return func(w *world) func() {
		return patch(of, `{"event_types":`+encode(types)+`}`, `{"event_types":`+encode(of(w).types)+`}`)(w)
	}
}

func deleteEndpoint(of side) maker {
	return func(w *world) func() {
		w.try(http.MethodDelete, of(w).endpoint(), "")
		return func() { w.node.Do(http.MethodPut, of(w).endpoint(), of(w).settings()) }
	}
}

func wrongSecret(w *world) func() {
	right := w.shop.secret
	w.shop.setSecret(signing.NewSecret())
	return func() { w.shop.setSecret(right) }
}

func rotateUntold(w *world) func() {
	w.try(http.MethodPost, w.merchant.endpoint()+"/rotate-secret", `{"overlap":"0s"}`)
	return w.tellSecret
}

func (w *world) tellSecret() {
	shown := servertest.Call[struct{ Secret string }](w.node, http.MethodGet, w.merchant.endpoint()+"/secret", nil)
	w.merchant.setSecret(shown.Secret)
}

func moveShop(w *world, to string) func() {
	return patch(shop, `{"url":"`+to+`"}`, `{"url":"`+w.shop.url+handlerPath+`"}`)(w)
}

func wrongPath(w *world) func() { return moveShop(w, w.shop.url+"/webhook") }

func wrongScheme(w *world) func() {
	return moveShop(w, strings.Replace(w.shop.url, "http:", "https:", 1)+handlerPath)
}

func behind(of side, front frontDoor) maker {
	return func(w *world) func() {
		of(w).setFront(front)
		return func() { of(w).setFront(nil) }
	}
}

func redirect(w http.ResponseWriter, _ []byte) bool {
	w.Header().Set("Location", handlerPath+"/")
	return answering(http.StatusMovedPermanently)(w, nil)
}

func throttle(w http.ResponseWriter, _ []byte) bool {
	w.Header().Set("Retry-After", "3600")
	return answering(http.StatusTooManyRequests)(w, nil)
}

func challenge(w http.ResponseWriter, _ []byte) bool {
	w.Header().Set("Sg-Captcha", "challenge")
	return answering(http.StatusAccepted)(w, nil)
}

func crashOnRefunds(w http.ResponseWriter, body []byte) bool {
	return bytes.Contains(body, []byte(typeRefunded)) && answering(http.StatusInternalServerError)(w, nil)
}

// failOnce fails the next request, as any receiver does now and then.
func failOnce() frontDoor {
	requests := 0
	return func(w http.ResponseWriter, _ []byte) bool {
		requests++
		return requests == 1 && answering(http.StatusInternalServerError)(w, nil)
	}
}

// blipAfter adds the everyday failure without which a mistake would have no effect.
func blipAfter(first maker) maker {
	return func(w *world) func() {
		first(w)
		return behind(merchant, failOnce())(w)
	}
}

// shortTimeout stands in for a slow receiver with one that never answers, so that no test has to sleep.
func shortTimeout(w *world) func() {
	slow := w.serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the sender has given up.
		<-r.Context().Done()
	}))
	return patch(merchant, `{"timeout":"100ms","url":"`+slow+`"}`,
		`{"timeout":null,"url":"`+w.merchant.url+handlerPath+`"}`)(w)
}

// shopOverTLS serves the shop under a certificate, and returns the endpoint's settings for that.
func (w *world) shopOverTLS(certificate banktest.Issued, settings string) string {
	pair, err := tls.X509KeyPair([]byte(certificate.Certificate), []byte(certificate.Key))
	servertest.Must(w.t, err)
	host := httptest.NewUnstartedServer(w.shop)
	host.TLS, host.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	host.StartTLS()
	w.t.Cleanup(host.Close)
	return `{"url":"` + host.URL + handlerPath + `","tls":` + settings + `}`
}

func trusting(authority banktest.Issued) string {
	return `{"ca":` + encode(authority.Certificate) + `}`
}

func expiredCertificate(w *world) func() {
	root := banktest.NewAuthority(w.t)
	expired := root.Issue("shop", banktest.Until(time.Now().Add(-time.Hour)))
	return patch(shop, w.shopOverTLS(expired, trusting(root)), w.shopOverTLS(root.Issue("shop"), trusting(root)))(w)
}

func unknownAuthority(w *world) func() {
	root := banktest.NewAuthority(w.t)
	return patch(shop, w.shopOverTLS(root.Issue("shop"), "null"), `{"tls":`+trusting(root)+`}`)(w)
}

func expiringCertificate(w *world) func() {
	root := banktest.NewAuthority(w.t)
	lasting := func(life time.Duration) string {
		own := root.Issue("chasqui", banktest.Until(time.Now().Add(life)))
		return w.shopOverTLS(root.Issue("shop"), fmt.Sprintf(`{"ca":%s,"certificate":%s,"key":%s}`,
			encode(root.Certificate), encode(own.Certificate), encode(own.Key)))
	}
	return patch(shop, lasting(3*webhook.Day), lasting(300*webhook.Day))(w)
}

func source(wrong string) maker {
	return func(w *world) func() {
		w.try(http.MethodPatch, sourcePath, wrong)
		return func() {
			// A PATCH merges, so what the right settings leave out must be cleared by name.
			right := strings.Replace(encode(w.checkout.source().SourceChange), `"reconcile":{`, `"reconcile":{"states":null,`, 1)
			w.node.Do(http.MethodPatch, sourcePath, right)
		}
	}
}

func providerFault(fault providertest.Fault) maker {
	return func(w *world) func() {
		w.checkout.mock.SetFaults(func(*http.Request) providertest.Fault { return fault })
		return func() {
			w.checkout.mock.SetFaults(nil)
			source(`{}`)(w)()
		}
	}
}

func deleteSource(w *world) func() {
	w.try(http.MethodDelete, sourcePath, "")
	return func() { w.createSource(w.shop.tenant, w.checkout.source()) }
}

func wrongProvider(w *world) func() {
	deleteSource(w)
	wrong := w.checkout.source()
	wrong.SourceSettings = providertest.Stripe(providertest.Options{}).Settings(w.checkout.url)
	w.createSource(w.shop.tenant, wrong)
	return func() { // A provider cannot be changed, so the source is made anew as the manual says.
		deleteSource(w)()
		w.watchAll()
		w.acknowledgeAll(webhook.ProblemPaymentsAbandoned)
	}
}

func sourceOfWrongTenant(w *world) func() {
	deleteSource(w)
	w.createSource("store", w.checkout.source())
	return func() {
		w.node.Do(http.MethodPut, client.Tenant("store", "endpoints", endpointID), w.shop.settings())
		w.node.Do(http.MethodDelete, w.shop.endpoint(), nil)
	}
}

func wrongInbox(w *world) func() {
	w.checkout.inbox += "-old"
	return func() {}
}

func publishing(wrong publisher) maker {
	return func(w *world) func() {
		p := &w.publisher
		p.tenant, p.paidType, p.key, p.refundVersion = wrong.tenant, wrong.paidType, wrong.key, wrong.refundVersion
		return func() { p.tenant, p.paidType, p.key, p.refundVersion = "", "", "", 0 }
	}
}

func publishWithTestKey(w *world) func() { return publishing(publisher{key: w.testKey})(w) }

func hold(w *world) func() {
	w.try(http.MethodPut, "/v1/hold", `{"reason":"a deploy"}`)
	return func() {}
}

func flags(wrong func(*server.Config)) maker {
	return func(w *world) func() {
		w.restart(wrong)
		return func() { w.restart() }
	}
}

func proxyWithoutPassword(w *world) func() {
	proxy, err := outbound.ParseProxy(w.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusProxyAuthRequired)
	})))
	servertest.Must(w.t, err)
	return flags(func(c *server.Config) { c.Policy.Proxy = proxy })(w)
}

func (w *world) readOutbox() {
	w.restart(w.publisher.outbox.Install)
	w.publisher.readsOutbox = true
}

func wrongOutbox(w *world) func() {
	w.publisher.outbox = servertest.NewApplication(w.t, testdb.Database(w.t))
	withoutTable := testdb.Database(w.t)
	w.restart(func(c *server.Config) { c.Outbox = withoutTable })
	return w.readOutbox
}

func invalidOutboxRows(w *world) func() {
	w.publisher.outbox = servertest.NewApplication(w.t, testdb.Database(w.t))
	w.readOutbox()
	return publishing(publisher{tenant: "The Bakery"})(w)
}

// restore goes back to a backup that lacks a round of trade and a change, and does nothing else that the manual asks.
func restore(change func(*world)) maker {
	return func(w *world) func() {
		w.stop()
		backup := w.engine.Copy(w.t, w.db)
		w.start()
		change(w)
		w.skip(time.Minute)
		w.trade()
		w.settle()
		w.stop()
		w.db = backup
		w.skipped.Add(int64(time.Minute))
		w.start()
		return w.tellSecret
	}
}
