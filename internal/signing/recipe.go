package signing

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// Tolerance is how far a signed time may be from the receiver's clock, in either direction.
	Tolerance = 5 * time.Minute
	// TimeDigits is the length of a time in Unix seconds, until the year 2286. A time within other text is cut out by
	// its length, since the text that follows it can begin with a digit.
	TimeDigits = 10
)

// Recipe says how a receiver verifies a format's webhooks, in the same terms for every scheme.
type Recipe struct {
	Scheme webhook.Scheme
	Digest Digest // Under Ed25519 only its encoding applies.
	// Header holds the Prefix and then the signatures, with the Separator between them. Without a Separator there is
	// only one.
	Header    string
	Prefix    []Piece
	Separator string
	Size      int // of one signature, in characters
	Signed    []Piece
	Time      *TimePlace // nil if there is no signed time to check
	IDHeader  string
}

// Piece is a part of a text. Exactly one of its fields is set.
type Piece struct {
	Text, Header string
	Body, Time   bool
}

// TimePlace says where a request has its signed time.
type TimePlace struct {
	Header string
	Whole  bool // The header holds nothing else.
	Start  int  // Otherwise the time begins at this byte.
}

// End is the byte after a time that is not the whole header.
func (p TimePlace) End() int { return p.Start + TimeDigits }

// Recipe returns how to verify what Sign has signed.
func (f *Format) Recipe() Recipe {
	s := f.Settings.Signature
	if f.hmac != nil {
		digest := f.hmac.Digest
		return Recipe{
			Scheme: s.Scheme, Digest: digest, Header: s.Header, Prefix: piecesOf(s.Prefix), Separator: s.Separator,
			Size: len(digest.encode(make([]byte, digest.hash.Size()))), Signed: piecesOf(f.hmac.SignedText),
			Time: f.timePlace(), IDHeader: f.idHeader,
		}
	}
	version, size := "v1,", Base64.hash.Size()
	if s.Scheme == webhook.SchemeEd25519 {
		version, size = "v1a,", ed25519.SignatureSize
	}
	return Recipe{
		Scheme: s.Scheme, Digest: Base64, Header: f.signatureHeader, Prefix: []Piece{{Text: version}},
		Separator: " " + version, Size: len(Base64.encode(make([]byte, size))),
		Signed: []Piece{{Header: f.idHeader}, {Text: "."}, {Time: true}, {Text: "."}, {Body: true}},
		Time:   &TimePlace{Header: f.timestampHeader, Whole: true}, IDHeader: f.idHeader,
	}
}

func piecesOf(template string) (pieces []Piece) {
	for _, text := range textPiece.FindAllString(template, -1) {
		name, isHeader := headerPlaceholder(text)
		piece := Piece{Header: name, Body: text == bodyPlaceholder, Time: text == timestampPlaceholder}
		if !isHeader && !piece.Body && !piece.Time {
			piece.Text = text
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

// timePlace also finds a time that is signed as a part of one of the format's own headers.
func (f *Format) timePlace() *TimePlace {
	if f.hmac.TimestampHeader != "" {
		return &TimePlace{Header: f.hmac.TimestampHeader, Whole: true}
	}
	if start := strings.Index(f.hmac.Prefix, timestampPlaceholder); start >= 0 {
		return &TimePlace{Header: f.hmac.Header, Start: start}
	}
	own := http.Header{}
	for name, template := range f.Settings.Headers {
		own.Set(name, strings.TrimSpace(template))
	}
	for _, name := range f.hmac.SignedHeaders() {
		before, after, found := strings.Cut(own.Get(name), timestampPlaceholder)
		if found && !placeholder.MatchString(before) {
			return &TimePlace{Header: name, Whole: before+after == "", Start: len(before)}
		}
	}
	return nil
}

// CanSplit reports whether the separator is sure not to occur within a signature. If it is not, the signatures must be
// told apart by their size.
func (r Recipe) CanSplit() bool {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	return strings.Trim(r.Separator, alphabet) != ""
}

// Stride is the distance from the start of one signature to that of the next.
func (r Recipe) Stride() int { return r.Size + len(r.Separator) }

// VerifyHMAC checks a request that came at the time now against each of some keys. It is not for Ed25519.
func (r Recipe) VerifyHMAC(header http.Header, body []byte, keys [][]byte, now time.Time) error {
	var timestamp string
	if r.Time != nil {
		if timestamp = header.Get(r.Time.Header); !r.Time.Whole && len(timestamp) >= r.Time.End() {
			timestamp = timestamp[r.Time.Start:r.Time.End()]
		}
	}
	join := func(pieces []Piece) (text []byte) {
		for _, piece := range pieces {
			switch {
			case piece.Body:
				text = append(text, body...)
			case piece.Time:
				text = append(text, timestamp...)
			default:
				text = append(text, cmp.Or(piece.Text, header.Get(piece.Header))...)
			}
		}
		return text
	}
	listed, ok := strings.CutPrefix(header.Get(r.Header), string(join(r.Prefix)))
	if !ok || listed == "" {
		return fmt.Errorf("the request is not signed: the %s header is missing or has another form", r.Header)
	}
	for _, key := range keys {
		expected := []byte(r.Digest.encode(r.Digest.Sum(key, join(r.Signed))))
		for signature := range slices.Chunk([]byte(listed), r.Stride()) {
			if hmac.Equal(signature[:min(len(signature), r.Size)], expected) {
				return r.checkTime(timestamp, now)
			}
		}
	}
	return errors.New("the signature does not match: the secret is another one, or the body was changed on the way")
}

func (r Recipe) checkTime(timestamp string, now time.Time) error {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	if r.Time != nil && (err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > Tolerance) {
		return fmt.Errorf("the signed time is more than %.0f minutes off; check both clocks", Tolerance.Minutes())
	}
	return nil
}
