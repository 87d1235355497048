package oracle

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
)

type nodeRequest struct {
	Header http.Header `json:"header"`
	Body   string      `json:"body"`
}

// agreeWithNode has judge.mjs judge the requests. The libraries take bodies only as text.
func agreeWithNode(t *testing.T, name string, requests []nodeRequest) {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		testdb.Skip(t, "node is not installed")
	}
	if _, err := os.Stat("node_modules"); err != nil {
		testdb.Skip(t, "run npm install in internal/provider/oracle")
	}
	node := exec.CommandContext(t.Context(), "node", "judge.mjs")
	node.Stdin = bytes.NewReader(fmt.Appendf(nil, `{"provider":%q,"secret":%q,"requests":%s}`, name, secret, must(json.Marshal(requests))))
	node.Stderr = t.Output()
	var verdicts []struct {
		Valid     bool   `json:"valid"`
		WebhookID string `json:"webhookId"`
	}
	if err := json.Unmarshal(must(node.Output()), &verdicts); err != nil || len(verdicts) != len(requests) {
		t.Fatalf("%d verdicts on %d requests: %v", len(verdicts), len(requests), err)
	}
	j := newJury(t)
	for i, verdict := range verdicts {
		request := provider.Request{Header: requests[i].Header, Body: []byte(requests[i].Body)}
		j.agree(name, request, verdict.Valid)
		if arrival, _ := receive(name, request); arrival.EventID != verdict.WebhookID {
			t.Errorf("the event's id is %q, but %q for the library", arrival.EventID, verdict.WebhookID)
		}
	}
}

func TestOctokit(t *testing.T) {
	var requests []nodeRequest
	forEachCase(textBodies, func(key, signed string, sent []byte) {
		requests = append(requests, nodeRequest{http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac(key, signed))}}, string(sent)})
	})
	agreeWithNode(t, "github", requests)
}

func TestShopify(t *testing.T) {
	var requests []nodeRequest
	forEachCase(textBodies, func(key, signed string, sent []byte) {
		for _, prefix := range []string{"X-Shopify-", "Shopify-"} {
			header := http.Header{}
			header.Set(prefix+"Hmac-Sha256", base64.StdEncoding.EncodeToString(mac(key, signed)))
			for _, name := range []string{"Topic", "Shop-Domain", "Api-Version", "Webhook-Id", "Event-Id"} {
				header.Set(prefix+name, "the-"+name)
			}
			requests = append(requests, nodeRequest{header, string(sent)})
		}
	})
	agreeWithNode(t, "shopify", requests)
}
