package mistakes

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/receiver"
)

const (
	endpointID  = "app"
	handlerPath = "/webhooks"
)

// payment is what an application must know of one.
type payment struct {
	State     string `json:"state"`
	Amount    int64  `json:"amount"`
	Refunded  int64  `json:"refunded"`
	Currency  string `json:"currency"`
	Reference string `json:"reference"`
	Note      string `json:"note,omitzero"`
}

// application is the shop or a merchant. It follows the manual: it verifies each webhook, and keeps the highest version
// of each payment.
type application struct {
	tenant, url string
	types       []string           // those that it handles
	truth       map[string]payment // what it should hold

	mu       sync.Mutex
	secret   string
	front    frontDoor
	held     map[string]payment
	versions map[string]int64
}

// frontDoor stands before an application's handler, and reports whether it has answered in that one's place.
type frontDoor func(w http.ResponseWriter, body []byte) (answered bool)

func (w *world) newApplication(tenant string, types ...string) *application {
	a := &application{
		tenant: tenant, types: types, secret: signing.NewSecret(), truth: map[string]payment{},
		held: map[string]payment{}, versions: map[string]int64{},
	}
	a.url = w.serve(a)
	w.applications = append(w.applications, a)
	w.node.Do(http.MethodPut, a.endpoint(), a.settings())
	return a
}

// serve runs a handler on loopback for as long as the test lasts, and returns its URL.
func (w *world) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	return server.URL
}

func (a *application) endpoint() string { return client.Tenant(a.tenant, "endpoints", endpointID) }

// settings returns the right ones for the application's endpoint.
func (a *application) settings() string {
	return `{"url":"` + a.url + handlerPath + `","secret":"` + a.secret + `","event_types":` + encode(a.types) + `}`
}

func (a *application) setFront(front frontDoor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.front = front
}

func (a *application) setSecret(secret string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.secret = secret
}

func (a *application) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	a.mu.Lock()
	defer a.mu.Unlock()
	verifier, badSecret := receiver.NewVerifier(a.secret)
	switch {
	case err != nil || badSecret != nil:
		w.WriteHeader(http.StatusInternalServerError)
	case a.front != nil && a.front(w, body):
	case r.URL.Path != handlerPath:
		w.WriteHeader(http.StatusNotFound)
	case verifier.Verify(r.Header, body) != nil: // Attempts are signed with the real time.
		w.WriteHeader(http.StatusUnauthorized)
	default:
		a.apply(body)
	}
}

func (a *application) apply(body []byte) {
	var event struct {
		Type     string            `json:"type"`
		Resource receiver.Resource `json:"resource"`
		Payment  payment           `json:"payment"` // of payment.reconciled
		Order    payment           `json:"order"`   // of order.reconciled
		Data     json.RawMessage   `json:"data"`
	}
	if json.Unmarshal(body, &event) != nil || !a.handles(event.Type) {
		return
	}
	var published payment
	_ = json.Unmarshal(event.Data, &published) // The data of payment.reconciled is the provider's, in any shape.
	if id := event.Resource.ID; event.Resource.Version > a.versions[id] {
		a.held[id], a.versions[id] = cmp.Or(event.Payment, event.Order, published), event.Resource.Version
	}
}

func (a *application) handles(eventType string) bool { return slices.Contains(a.types, eventType) }

func answering(status int) frontDoor {
	return func(w http.ResponseWriter, _ []byte) bool {
		w.WriteHeader(status)
		return true
	}
}

func encode[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
