// Package servertest runs real servers for tests, in the test's process or as processes of their own.
package servertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/testkit/apitest"
	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// MasterKey is a public key for throwaway databases.
const MasterKey = "dGVzdHMtb25seS1tYXN0ZXIta2V5LTAwMDAwMDAwMDA="

// Keys parses master keys.
func Keys(tb testing.TB, texts ...string) (keys vault.MasterKeys) {
	tb.Helper()
	for _, text := range texts {
		key, err := vault.ParseKey(text)
		Must(tb, err)
		keys = append(keys, key)
	}
	return keys
}

// Loopback is the only range that tests call.
var Loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}

// Quick gives seven attempts in about a third of a second.
var Quick = webhook.Schedule{
	webhook.MinGap, webhook.MinGap, webhook.MinGap, webhook.MinGap, webhook.MinGap, webhook.MinGap,
}

// Node is a server in the test's process, with a client that holds a live operator key.
// The client fails the test if a request or an answer departs from the API's description.
type Node struct {
	*server.Server
	API client.Client
	TB  testing.TB
}

// Start runs a server that may call loopback until the test ends. Each option changes its configuration.
func Start(tb testing.TB, db string, options ...func(*server.Config)) *Node {
	tb.Helper()
	config := server.Config{Listen: "127.0.0.1:0", DB: db, MasterKeys: Keys(tb, MasterKey)}
	config.Policy.Allowed = Loopback
	config.ReadyTimeout = Patience // Otherwise a starved node would fail /readyz and leave out a heartbeat.
	for _, option := range options {
		option(&config)
	}
	s, err := server.Start(context.Background(), config)
	Must(tb, err)
	transport := apitest.Transport(tb, &http.Transport{MaxIdleConnsPerHost: 256})
	n := &Node{Server: s, TB: tb, API: client.Client{URL: s.URL, HTTP: &http.Client{Transport: transport}}}
	tb.Cleanup(func() {
		n.API.HTTP.CloseIdleConnections()
		Must(tb, s.Stop())
	})
	n.API.Key = n.NewKey(webhook.Tenant{Env: webhook.Live}, webhook.ScopeFull).Token
	return n
}

// NewKey creates a key for a tenant, or an operator key if the tenant has no id.
func (n *Node) NewKey(owner webhook.Tenant, scope webhook.Scope) webhook.Key {
	n.TB.Helper()
	act := store.Action{Actor: webhook.Actor{ID: "test", Name: "test"}, Tenant: owner}
	key, err := n.Store.CreateKey(context.Background(), act, webhook.NewKey{Name: "test key", Scope: scope})
	Must(n.TB, err)
	return key
}

// As returns the same server under another key.
func (n *Node) As(token string) *Node {
	other := *n
	other.API.Key = token
	return &other
}

// Call makes a request that must succeed. A string body goes as it is.
func Call[Answer any](n *Node, method, path string, body any) Answer {
	n.TB.Helper()
	answer, err := client.Call[Answer](context.Background(), n.API, method, path, rawIfString(body))
	if err != nil {
		n.TB.Fatalf("%s %s: %v", method, path, err)
	}
	return answer
}

// Do makes a request that must succeed, and ignores the answer.
func (n *Node) Do(method, path string, body any) {
	n.TB.Helper()
	Call[json.RawMessage](n, method, path, body)
}

// Refused makes a request that must get the given status, and returns the problem.
func (n *Node) Refused(status int, method, path string, body any) api.Problem {
	n.TB.Helper()
	_, err := client.Call[json.RawMessage](context.Background(), n.API, method, path, rawIfString(body))
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || refusal.Status != status {
		n.TB.Fatalf("%s %s: got %v, want HTTP %d", method, path, err, status)
	}
	return refusal.Problem
}

// PostWebhook sends a body to a source, as a provider would, and returns the status and the text of the answer.
func (n *Node) PostWebhook(sourceID, contentType, body string) string {
	n.TB.Helper()
	response, err := http.Post(n.URL+"/in/"+sourceID, contentType, strings.NewReader(body))
	Must(n.TB, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Must(n.TB, err)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func rawIfString(body any) any {
	if text, ok := body.(string); ok {
		return json.RawMessage(text)
	}
	return body
}

// Must ends the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Patience is how long a test waits for anything before it fails. No test passes by waiting it out.
const Patience = time.Minute

// Eventually waits for a state that only shows when it is asked for, such as one behind the API.
func Eventually(tb testing.TB, what string, reached func() bool) {
	tb.Helper()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.After(Patience); !reached(); {
		select {
		case <-ticker.C:
		case <-deadline:
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
