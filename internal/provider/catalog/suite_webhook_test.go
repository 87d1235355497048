package catalog_test

import (
	"bytes"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/provider/providertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// sample is a webhook that was signed at the epoch, and its source.
type sample struct {
	settings            webhook.SourceSettings
	secret, otherSecret string
	request             provider.Request
	timed               bool
}

var signatureInBody = regexp.MustCompile(`"hmacSignature":".*?"`)

// changed alters something that the provider signs.
func (s sample) changed() provider.Request {
	r := s.request
	switch id := r.Query.Get("data.id"); {
	case s.settings.Token != nil: // Only the token is checked.
		r.Header = headers(s.settings.Token.Header, s.secret+"0")
	case id != "":
		r.Query = url.Values{"data.id": {id + "0"}}
	case signatureInBody.Match(r.Body):
		r.Body = bytes.Replace(r.Body, []byte(":1000"), []byte(":1001"), 1)
	default:
		r.Body = append(bytes.Clone(r.Body), '0')
	}
	return r
}

func (s sample) check(t *testing.T) {
	t.Helper()
	var offClock webhook.RefusalCause
	if s.timed {
		offClock = webhook.RefusedClock
	}
	signed, mismatch := s.request, webhook.RefusedSignature
	if signed.Query.Get("data.id") != "" && signed.Header.Get("x-request-id") == "" {
		mismatch = webhook.RefusedAltered
	}
	unsigned := provider.Request{Body: signatureInBody.ReplaceAll(signed.Body, nil)}
	right, wrong := []string{s.secret}, []string{s.otherSecret}
	for name, c := range map[string]struct {
		request provider.Request
		secrets []string
		off     time.Duration
		want    webhook.RefusalCause
	}{
		"signed":             {signed, right, 0, ""},
		"previous secret":    {signed, []string{s.otherSecret, "", s.secret}, 0, ""},
		"5 minutes old":      {signed, right, 5 * time.Minute, ""},
		"5 minutes ahead":    {signed, right, -5 * time.Minute, ""},
		"too old":            {signed, right, 301 * time.Second, offClock},
		"too far ahead":      {signed, right, -301 * time.Second, offClock},
		"wrong secret":       {signed, wrong, 0, mismatch},
		"wrong secret, late": {signed, wrong, time.Hour, mismatch},
		"changed":            {s.changed(), right, 0, mismatch},
		"no signature":       {unsigned, right, 0, webhook.RefusedUnsigned},
		"no secret":          {signed, []string{""}, 0, webhook.RefusedNoSecret},
	} {
		_, err := receive(valid(t, s.settings, c.secrets...), c.request, epoch.Add(c.off))
		if causeOf(err) != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, causeOf(err), err, c.want)
		}
	}
	s.checkRefusalsRepeatNothing(t)
}

func (s sample) checkRefusalsRepeatNothing(t *testing.T) {
	t.Helper()
	for name := range s.request.Header {
		for _, spoilt := range []string{"<mark>", s.request.Header.Get(name) + "<mark>"} {
			r := provider.Request{Header: s.request.Header.Clone(), Body: []byte("<mark>"), Client: s.request.Client}
			r.Header.Set(name, spoilt)
			if _, err := receive(valid(t, s.settings, s.otherSecret), r, epoch); err == nil ||
				strings.Contains(err.Error(), "<mark>") {
				t.Errorf("with a spoilt %s: %v", name, err)
			}
		}
	}
}

// attempt is a mock's webhook as it arrives. A key, if the provider has one to fetch, comes from the mock.
func attempt(mock *providertest.Mock, n providertest.Notification, at time.Time) provider.Request {
	return provider.Request{Header: n.Header(at), Query: n.Query, Body: n.Body, Client: direct{mock}}
}

// samples returns a webhook, the provider's next attempt at it, and another event.
func (s subject) samples() (first sample, again, other provider.Request) {
	if !s.hasMock() {
		return sample{
			settings(s.source), s.secret(textSecret), s.secret("another secret"), s.sign("1"), s.timed,
		}, s.sign("1"), s.sign("2")
	}
	mock := s.newMock(providertest.Options{})
	source, paid := mock.Settings(unusedURL), mock.Move(mock.Create(1000).PaymentID, providertest.Paid)
	return sample{source, providertest.Secret, otherSecret, attempt(mock, paid, epoch), s.timed},
		attempt(mock, paid, epoch.Add(time.Minute)), attempt(mock, mock.Refund(paid.PaymentID, 1), epoch)
}

func TestOnlyWhatIsSignedIsAccepted(t *testing.T) {
	forEach(t, everyOne, func(t *testing.T, s subject) {
		first, _, _ := s.samples()
		first.check(t)
	})
}

func TestOnlyARepeatHasTheSameKeys(t *testing.T) {
	forEach(t, everyOne, func(t *testing.T, s subject) {
		first, again, other := s.samples()
		p, seen := valid(t, first.settings, first.secret), map[string]bool{}
		for i, r := range []provider.Request{first.request, again, other} {
			r.Now = epoch
			for _, arrival := range must(p.Receive(t.Context(), r)) {
				if isRepeat := i == 1; seen[arrival.Key] != isRepeat || arrival.Type == "" {
					t.Errorf("request %d has the key %q and the type %q, after %v", i, arrival.Key, arrival.Type, seen)
				}
				seen[arrival.Key] = true
			}
		}
	})
}

func TestMolliesClassicWebhookIsAtMostAHint(t *testing.T) {
	mock := providertest.MollieClassic(providertest.Options{})
	paid := mock.Move(mock.Create(1000).PaymentID, providertest.Paid)
	source, r := mock.Settings(unusedURL), attempt(mock, paid, epoch)
	for _, source.UnsignedHints = range []bool{true, false} {
		p := valid(t, source, providertest.Secret)
		id, isHint := p.UnsignedHint(r)
		if _, err := receive(p, r, epoch); isHint != source.UnsignedHints || isHint && id != paid.PaymentID ||
			causeOf(err) != webhook.RefusedUnverifiable {
			t.Errorf("with unsigned_hints %t, got the hint %q and %v", source.UnsignedHints, id, err)
		}
	}
}
