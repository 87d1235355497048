package signing_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func parse(t *testing.T, text string) (*signing.Format, error) {
	t.Helper()
	var settings webhook.FormatSettings
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		t.Fatal(err)
	}
	return signing.NewFormat(settings)
}

func mustParse(t *testing.T, text string) *signing.Format {
	t.Helper()
	f, err := parse(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestEnvelopeCanNameTheStatus(t *testing.T) {
	f := mustParse(t, `{"envelope": {"status": "resource.status"}}`)
	for resource, want := range map[string]string{
		`{"type":"payment","id":"p","status":"refunded"}`: `{"status":"refunded"}`,
		`{"type":"payment","id":"p"}`:                     `{"status":null}`,
		`null`:                                            `{"status":null}`,
	} {
		got, err := f.Content([]byte(`{"id":"e","resource":`+resource+`,"data":1}`), "shop", webhook.BodyEvent)
		if err != nil || string(got.Body) != want {
			t.Errorf("got %s %v, want %s", got.Body, err, want)
		}
	}
}

func TestEnvelopeKeepsItsOrderAndTheDatasBytes(t *testing.T) {
	const head = `{"id":"evt_1","type":"a.b","timestamp":"2026-01-31T15:04:05.000Z","environment":"live"`
	f := mustParse(t,
		`{"envelope": {"z": "id", "object": "=event", "v": 2, "created": "timestamp_unix", "livemode": "live", "of": ["tenant", "resource.id"],
		"data": {"object": "data"}}}`)
	for stored, want := range map[string]string{
		head + `,"resource":{"type":"payment","id":"p"},"data":{"b": 1.50, "a":"<é>"}}`: `"p"],"data":{"object":{"b": 1.50, "a":"<é>"}}}`,
		head + `,"data_base64":"YT0x"}`: `null],"data":{"object":"YT0x"}}`,
	} {
		want = `{"z":"evt_1","object":"event","v":2,"created":1769871845,"livemode":true,"of":["shop",` + want
		if got, err := f.Content([]byte(stored), "shop", webhook.BodyEvent); err != nil || string(got.Body) != want {
			t.Errorf("got %s %v, want %s", got.Body, err, want)
		}
	}
	if got, _ := f.Content([]byte(head+`,"data":[1]}`), "shop", webhook.BodyData); string(got.Body) != "[1]" {
		t.Errorf("an endpoint that asks for the data gets %s", got.Body)
	}
}

func sign(f *signing.Format, body string, keys ...[]byte) http.Header {
	header := http.Header{}
	f.Sign(header, signing.Attempt{EventID: "evt_1", EventType: "a.b", At: time.Unix(1700000000, 0)},
		[]byte(body), keys)
	return header
}

// The signatures are the second test cases of RFC 2202 and RFC 4231.
func TestAlgorithms(t *testing.T) {
	for algorithm, want := range map[string]string{
		"SHA-1":  "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79",
		"":       "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
		"sha512": "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea2505549758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737",
	} {
		f := mustParse(t, `{"headers":{"X-Word":" what "},
			"signature":{"scheme":"hmac","header":"X-Sig","prefix":"s=","signed_text":"{header:x-word} do ya {body}","algorithm":"`+algorithm+`"}}`)
		if got := sign(f, "want for nothing?", []byte("Jefe")).Get("X-Sig"); got != "s="+want {
			t.Errorf("%s: %s", algorithm, got)
		}
	}
}

func TestRotationInAHeaderWithRoomForOneOrSeveral(t *testing.T) {
	const signature = `"scheme":"hmac","header":"X-Sig","prefix":"t={timestamp},v1=","signed_text":"{timestamp}.{body}"`
	one, several :=
		mustParse(t, `{"signature":{`+signature+`}}`), mustParse(t, `{"signature":{`+signature+`,"separator":",v1="}}`)
	newer, older := []byte("new"), []byte("old")
	byNewer, byOlder := sign(one, "{}", newer).Get("X-Sig"), sign(one, "{}", older).Get("X-Sig")
	if got := sign(one, "{}", newer, older).Get("X-Sig"); got != byOlder || got == byNewer {
		t.Errorf("with room for one: %s", got)
	}
	if got := sign(several, "{}", newer, older).Get("X-Sig"); got != byNewer+strings.TrimPrefix(byOlder,
		"t=1700000000") {
		t.Errorf("with room for several: %s", got)
	}
}

func TestBadFormatsNameTheirField(t *testing.T) {
	const hmac = `"signature":{"scheme":"hmac","header":"X-Sig"`
	for text, field := range map[string]string{
		`{"signature":{"scheme":"rsa"}}`: "signature.scheme", `{"signature":{"header":"X-Sig"}}`: "signature.header",
		`{"signature":{"scheme":"hmac"}}`:                     "signature.header",
		`{"signature":{"scheme":"hmac","header":"host"}}`:     "signature.header",
		`{"signature":{"header_prefix":"svix-"}}`:             "signature.header_prefix",
		`{` + hmac + `,"algorithm":"md5"}}`:                   "signature.algorithm",
		`{` + hmac + `,"separator":"\n"}}`:                    "signature.separator",
		`{` + hmac + `,"signed_text":"{header:X-Id}{body}"}}`: "signature.signed_text",
		`{` + hmac + `},"headers":{"x-sig":"1"}}`:             "headers",
		`{"headers":{"X-A":"{secret}"}}`:                      "headers", `{"headers":{"X-A":"a\r\nb: c"}}`: "headers",
		`{"body":"xml"}`:  "body",
		`{"envelope":[]}`: "envelope", `{"envelope":{"a":{"b":"typ"}}}`: "envelope.a.b",
		`{"envelope":{"a":"id","a":"type"}}`:   "envelope.a",
		`{"envelope":{"a":"data","b":"data"}}`: "envelope", `{"envelope":{},"body":"data"}`: "envelope",
	} {
		if _, err := parse(t, text); err == nil || !strings.HasPrefix(err.Error(), field+": ") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestEachSchemeTakesItsOwnSecrets(t *testing.T) {
	text, public := mustParse(t, `{"signature":{"scheme":"hmac","header":"X-Sig"}}`),
		mustParse(t, `{"signature":{"scheme":"ed25519"}}`)
	private := public.NewSecret()
	for secret, takers := range map[string][3]bool{
		signing.NewSecret(): {true, true, false}, "s3cr3t-abc": {false, true, false}, "": {}, "a\n": {},
		webhook.Mask: {}, private: {false, false, true}, "whsk_" + strings.Repeat("A", 43) + "=": {false, false, true},
		signing.PublicKey(private): {}, "whsk_" + strings.Repeat("A", 86) + "==": {},
	} {
		for i, f := range []*signing.Format{signing.Standard, text, public} {
			if _, err := f.Key(secret); (err == nil) != takers[i] || err != nil && len(secret) > len(webhook.Mask) &&
				strings.Contains(err.Error(), secret) {
				t.Errorf("%s with %q: %v", f.Settings.Signature.Scheme, secret, err)
			}
		}
	}
}
