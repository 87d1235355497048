// Package hmac reads the webhooks of any provider that sends an HMAC-SHA256 in a header.
package hmac

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	bodyPlaceholder      = "{body}"
	timestampPlaceholder = "{timestamp}"
	// listSeparators stand between the signatures of one header during a rotation.
	listSeparators = ",; "
)

// Kind describes a provider whose signature is given by the source's settings.
var Kind = provider.Kind{
	Name:              "hmac",
	FieldsAreSettings: true,
	New: func(s webhook.SourceSettings, secrets []string) (provider.Provider, error) {
		scheme, err := newScheme(s.HMAC)
		return custom{provider.NewAPI(s), scheme, secrets, s.TypeField, s.PaymentIDField}, err
	},
}

type custom struct {
	provider.API
	scheme                    *scheme
	secrets                   []string
	typeField, paymentIDField string
}

func (p custom) Verify(_ context.Context, r provider.Request) ([]webhook.Arrival, error) {
	if err := p.scheme.verify(r, p.secrets); err != nil {
		return nil, err
	}
	arrival := webhook.Arrival{
		EventID:   provider.Field(r.Body, p.scheme.IDField),
		Type:      provider.Field(r.Body, p.typeField),
		PaymentID: provider.Field(r.Body, p.paymentIDField),
	}
	if p.scheme.IDHeader != "" {
		arrival.EventID = r.Header.Get(p.scheme.IDHeader)
	}
	return []webhook.Arrival{arrival}, nil
}

// scheme is a signature that is described by settings.
type scheme struct {
	webhook.HMAC
	encoding provider.Encoding
	pieces   []string // of the signed text: placeholders, and the literal text between them
	timed    bool
}

var textPiece = regexp.MustCompile(`\{[^{}]*\}|[^{}]+|[{}]`)

// newScheme checks settings that have their defaults.
func newScheme(h *webhook.HMAC) (*scheme, error) {
	if h == nil {
		return nil, webhook.Invalid("hmac", "is required for the provider hmac, with at least the signature's header")
	}
	if err := checkHMAC(h); err != nil {
		return nil, err
	}
	s := &scheme{HMAC: *h, encoding: provider.Hex, pieces: textPiece.FindAllString(h.SignedText, -1)}
	if h.Encoding == "base64" {
		s.encoding = provider.Base64
	}
	for _, piece := range s.pieces {
		name, isHeader := headerPlaceholder(piece)
		known := piece == bodyPlaceholder || piece == timestampPlaceholder || isHeader && httpguts.ValidHeaderFieldName(name)
		if !known && strings.ContainsAny(piece, "{}") {
			return nil, webhook.Invalid("hmac.signed_text", "may use braces only in {body}, {timestamp} and {header:Name}")
		}
		if strings.EqualFold(name, h.Header) {
			return nil, webhook.Invalid("hmac.signed_text", "cannot hold the signature's own header")
		}
	}
	if !slices.Contains(s.pieces, bodyPlaceholder) {
		return nil, webhook.Invalid("hmac.signed_text", "must hold {body}, or anyone could change the body of a signed request")
	}
	s.timed = slices.Contains(s.pieces, timestampPlaceholder)
	return s, s.checkTimestamp()
}

func checkHMAC(h *webhook.HMAC) error {
	switch {
	case h.Header == "":
		return webhook.Invalid("hmac.header", "is required: name the header that holds the signature")
	case h.Encoding != "hex" && h.Encoding != "base64":
		return webhook.Invalid("hmac.encoding", "must be hex or base64")
	case !provider.IsLine(h.Prefix, provider.MaxSetting) || strings.HasPrefix(h.Prefix, " "):
		return webhook.Invalid("hmac.prefix", "must be one line of at most %d bytes that does not begin with a space", provider.MaxSetting)
	case len(h.SignedText) > provider.MaxSetting || webhook.CheckNote("", h.SignedText) != nil:
		return webhook.Invalid("hmac.signed_text", "must be text of at most %d bytes", provider.MaxSetting)
	case h.IDField != "" && h.IDHeader != "":
		return webhook.Invalid("hmac.id_header", "cannot be set together with id_field: choose one")
	}
	return cmp.Or(
		provider.CheckHeaderName("hmac.header", h.Header),
		provider.CheckHeaderName("hmac.timestamp_header", h.TimestampHeader),
		provider.CheckHeaderName("hmac.id_header", h.IDHeader),
		provider.CheckPath("hmac.id_field", h.IDField),
	)
}

func (s *scheme) checkTimestamp() error {
	_, afterTime, inPrefix := strings.Cut(s.Prefix, timestampPlaceholder)
	switch inHeader := s.TimestampHeader != ""; {
	case inPrefix && afterTime == "", strings.ContainsAny(strings.Replace(s.Prefix, timestampPlaceholder, "", 1), "{}"):
		return webhook.Invalid("hmac.prefix", "may use braces only in one {timestamp} with text after it, as in ts={timestamp};h1=")
	case inPrefix && inHeader:
		return webhook.Invalid("hmac.timestamp_header", "cannot be set when the prefix holds {timestamp}")
	case strings.EqualFold(s.TimestampHeader, s.Header):
		return webhook.Invalid("hmac.timestamp_header", "cannot be the signature's header: put {timestamp} in the prefix, as in ts={timestamp};h1=")
	case s.timed && !inPrefix && !inHeader:
		return webhook.Invalid("hmac.timestamp_header", "is required when signed_text holds {timestamp} and the prefix does not")
	case !s.timed && (inPrefix || inHeader):
		return webhook.Invalid("hmac.signed_text", "must hold {timestamp}: a time that is not signed proves nothing")
	}
	return nil
}

func headerPlaceholder(piece string) (name string, ok bool) {
	if name, ok = strings.CutPrefix(piece, "{header:"); !ok {
		return "", false
	}
	return strings.TrimSuffix(name, "}"), true
}

func (s *scheme) verify(r provider.Request, secrets []string) error {
	timestamp, signatures := s.readHeader(r.Header.Get(s.Header))
	if len(signatures) == 0 {
		return provider.Unsigned(strings.TrimSpace("the header " + s.Header + ": " + s.Prefix + "…"))
	}
	if s.TimestampHeader != "" {
		if timestamp = r.Header.Get(s.TimestampHeader); timestamp == "" {
			return provider.Unsigned("the header " + s.TimestampHeader)
		}
	}
	parts := make([][]byte, len(s.pieces))
	for i, piece := range s.pieces {
		switch name, isHeader := headerPlaceholder(piece); {
		case piece == bodyPlaceholder:
			parts[i] = r.Body
		case piece == timestampPlaceholder:
			parts[i] = []byte(timestamp)
		case !isHeader:
			parts[i] = []byte(piece)
		case r.Header.Get(name) == "":
			return provider.Unsigned("the header " + name)
		default:
			parts[i] = []byte(r.Header.Get(name))
		}
	}
	if err := provider.VerifyHMAC(secrets, signatures, s.encoding, parts...); err != nil {
		return err
	}
	if s.timed {
		return provider.CheckClock(timestamp, r.Now)
	}
	return nil
}

// readHeader returns the signatures after the prefix, and the time within the prefix if it has one.
func (s *scheme) readHeader(value string) (timestamp string, signatures []string) {
	beforeTime, afterTime, hasTime := strings.Cut(s.Prefix, timestampPlaceholder)
	value, ok := strings.CutPrefix(value, beforeTime)
	if ok && hasTime {
		timestamp, value, ok = strings.Cut(value, afterTime)
	}
	if !ok {
		return "", nil
	}
	label := s.Prefix[strings.LastIndexAny(s.Prefix, listSeparators)+1:] // "h1=" in "ts=…;h1=…;h1=…"
	signatures = strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(listSeparators, r) })
	for i := 1; i < len(signatures); i++ {
		signatures[i] = strings.TrimPrefix(signatures[i], label)
	}
	return timestamp, signatures
}
