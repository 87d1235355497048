package provider

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	bodyPlaceholder      = "{body}"
	timestampPlaceholder = "{timestamp}"
	// listSeparators stand between the signatures of one header during a rotation.
	listSeparators = ",; "
)

var customHMAC = kind{
	name:              "hmac",
	fieldsAreSettings: true,
	newReader: func(s webhook.SourceSettings, secrets []string) (reader, error) {
		scheme, err := newScheme(s.HMAC)
		if err != nil {
			return nil, err
		}
		return func(r Request, now time.Time) (webhook.Arrival, error) {
			if err := scheme.verify(r, secrets, now); err != nil {
				return webhook.Arrival{}, err
			}
			arrival := webhook.Arrival{
				EventID:   field(r.Body, scheme.IDField),
				Type:      field(r.Body, s.TypeField),
				PaymentID: field(r.Body, s.PaymentIDField),
			}
			if scheme.IDHeader != "" {
				arrival.EventID = r.Header.Get(scheme.IDHeader)
			}
			return arrival, nil
		}, nil
	},
}

// scheme is a signature that is described by settings.
type scheme struct {
	webhook.HMAC
	encoding encoding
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
	s := &scheme{HMAC: *h, encoding: inHex, pieces: textPiece.FindAllString(h.SignedText, -1)}
	if h.Encoding == "base64" {
		s.encoding = inBase64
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

func (s *scheme) verify(r Request, secrets []string, now time.Time) error {
	timestamp, signatures := s.readHeader(r.Header.Get(s.Header))
	if len(signatures) == 0 {
		return unsigned(strings.TrimSpace("the header " + s.Header + ": " + s.Prefix + "…"))
	}
	if s.TimestampHeader != "" {
		if timestamp = r.Header.Get(s.TimestampHeader); timestamp == "" {
			return unsigned("the header " + s.TimestampHeader)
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
			return unsigned("the header " + name)
		default:
			parts[i] = []byte(r.Header.Get(name))
		}
	}
	if err := verifyHMAC(secrets, signatures, s.encoding, parts...); err != nil {
		return err
	}
	if s.timed {
		return checkClock(timestamp, now)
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
