package signing_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tokensOf reads JSON with encoding/json, and keeps the order of members and the spelling of numbers.
func tokensOf(text []byte) (tokens []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return tokens
		}
		tokens = append(tokens, token)
	}
}

// filled is the reference for an envelope: it replaces each string that is not a member's name.
func filled(template []byte, fields map[string]string) (tokens []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(template))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return tokens
		}
		text, isString := token.(string)
		isName := bytes.HasPrefix(bytes.TrimSpace(template[decoder.InputOffset():]), []byte(":"))
		switch literal, isLiteral := strings.CutPrefix(text, "="); {
		case !isString || isName:
			tokens = append(tokens, token)
		case isLiteral:
			tokens = append(tokens, literal)
		default:
			tokens = append(tokens, tokensOf([]byte(fields[text]))...)
		}
	}
}

func FuzzEnvelopeTemplate(f *testing.F) {
	f.Add(`{"event":"type","data":"data"}`, `{"a": 1.50}`)
	f.Add(` { "a" : [ "id", 1e400, null, true, {"b":"=<\"\u00e9\n>"}, [], {} ], "\u0022":"resource.version" } `,
		`"\ud800"`)
	f.Add(`{"a":"data","b":["data"]}`, `1`)
	f.Add(`{"a":"live","\u0061":"tenant"}`, `null`)
	f.Add(`{"t":["timestamp","timestamp_unix","environment","resource","resource.id","resource.type","payment","source"]}`, `[]`)
	f.Fuzz(func(t *testing.T, template, data string) {
		if !json.Valid([]byte(template)) || !json.Valid([]byte(data)) || !utf8.ValidString(template+data) {
			t.Skip("the API takes only JSON in UTF-8")
		}
		custom, err := signing.NewFormat(webhook.FormatSettings{Envelope: json.RawMessage(template)})
		if err != nil || template == "null" {
			return
		}
		const resource = `{"type":"payment","id":"p","version":2}`
		stored := `{"id":"e","type":"a.b","timestamp":"2023-11-14T22:13:20.000Z","environment":"live","resource":` +
			resource + `,"data":` + data + `}`
		content, err := custom.Content([]byte(stored), "shop", webhook.BodyEvent)
		if err != nil || !json.Valid(content.Body) {
			t.Fatalf("got %s and %v", content.Body, err)
		}
		moment, _ := json.Marshal(webhook.Time(time.Unix(1700000000, 0).UTC()))
		want := filled([]byte(template), map[string]string{
			"id": `"e"`, "type": `"a.b"`, "timestamp": string(moment), "timestamp_unix": "1700000000",
			"tenant": `"shop"`, "environment": `"live"`, "live": "true",
			"resource": resource, "resource.id": `"p"`, "resource.type": `"payment"`, "resource.version": "2",
			"payment": "null", "order": "null", "source": "null", "data": data,
		})
		if got := tokensOf(content.Body); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzHeaderTemplate(f *testing.F) {
	f.Add("{type}", "a.b")
	f.Add(" {id}/{tenant}/{environment} at {timestamp} ", "{id}")
	f.Add("{{type}}", "$1 é")
	f.Add("{secret}", "a")
	f.Add("a\r\nX-Other: {id}", "a")
	f.Fuzz(func(t *testing.T, template, eventType string) {
		custom, err := signing.NewFormat(webhook.FormatSettings{Headers: webhook.Headers{"X-Event": template}})
		if err != nil || !webhook.IsProviderType(eventType) {
			return
		}
		header := http.Header{}
		attempt := signing.Attempt{
			EventID: "e", EventType: eventType, Tenant: webhook.Tenant{Env: webhook.Live, ID: "shop"},
			At: time.Unix(1700000000, 0),
		}
		custom.Sign(header, attempt, nil, [][]byte{[]byte("key")})
		reference := strings.NewReplacer("{id}", "e", "{type}", eventType, "{tenant}", "shop", "{environment}", "live",
			"{timestamp}", "1700000000")
		if got, want := header.Get("X-Event"), strings.TrimSpace(reference.Replace(template)); got != want ||
			!httpguts.ValidHeaderFieldValue(got) {
			t.Fatalf("got %q, want %q as a valid header", got, want)
		}
	})
}
