// Package client calls a Chasqui server's API.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	fastjson "github.com/go-json-experiment/json/v1"

	"github.com/chasqui-hooks/chasqui/internal/api"
	"github.com/chasqui-hooks/chasqui/internal/lib/pace"
)

// Client is a server and a key.
type Client struct {
	URL  string
	Key  string
	HTTP *http.Client // http.DefaultClient if nil
}

// Error is a response that is not a success.
type Error struct {
	api.Problem
	RetryAfter time.Duration // the wait that the server asks for, or 0
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Detail, e.Status) }

// Tenant returns the path of a tenant, followed by further segments, each escaped.
func Tenant(tenant string, segments ...string) string {
	path := []string{"/v1/tenants", url.PathEscape(tenant)}
	for _, segment := range segments {
		escaped := url.PathEscape(segment)
		if segment == "." || segment == ".." { // These can be references, and a router would take them for directories.
			escaped = strings.Repeat("%2E", len(segment))
		}
		path = append(path, escaped)
	}
	return strings.Join(path, "/")
}

// Call sends a request and decodes the response. A nil body sends none, a json.RawMessage goes as it is,
// and any other is encoded.
func Call[Response any](ctx context.Context, c Client, method, path string, body any) (result Response, err error) {
	text, raw := body.(json.RawMessage)
	if !raw && body != nil {
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false) // It would rewrite a user's own JSON within the body.
		if err := encoder.Encode(body); err != nil {
			return result, err
		}
		text = bytes.TrimSpace(encoded.Bytes())
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(text))
	if err != nil {
		return result, err
	}
	request.Header.Set("Authorization", "Bearer "+c.Key)
	request.Header.Set("Content-Type", "application/json")
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if text, err = io.ReadAll(response.Body); err != nil {
		return result, err
	}

	if response.StatusCode >= http.StatusMultipleChoices {
		refusal := &Error{RetryAfter: pace.RetryAfter(response.Header.Get("Retry-After"), time.Now())}
		if json.Unmarshal(text, &refusal.Problem) != nil || refusal.Detail == "" {
			refusal.Detail = "the answer is not Chasqui's; check the URL"
		}
		refusal.Status = response.StatusCode
		return result, refusal
	}
	if response.StatusCode != http.StatusNoContent {
		// This decoder follows the standard one's rules, and reads a long list in a third of its time.
		if err := fastjson.Unmarshal(text, &result); err != nil {
			return result, fmt.Errorf("read the server's answer: %w", err)
		}
	}
	return result, nil
}
