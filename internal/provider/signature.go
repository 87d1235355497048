package provider

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// tolerance is how far a signed time may be from ours, in either direction.
const tolerance = 5 * time.Minute

var (
	errWrongSecret = &Refusal{webhook.RefusedSignature,
		"the signature does not match: check that the source's secret is the provider's for this URL, and that no proxy changes the request"}
	errClock = &Refusal{webhook.RefusedClock,
		"the signed time is more than 5 minutes from this server's: check both clocks, and sign each attempt anew"}
)

// unsigned refuses a request that lacks what a signature needs.
func unsigned(needs string) error {
	return &Refusal{webhook.RefusedUnsigned,
		"the request is not signed as the source expects: it needs " + needs + "; check the source's provider and that the provider has a secret"}
}

// decoder reads the text of a signature.
type decoder func(string) ([]byte, error)

var (
	fromHex    decoder = hex.DecodeString
	fromBase64 decoder = base64.StdEncoding.DecodeString
)

// signedBy reports whether any of the signatures is the HMAC-SHA256 of the parts under any of the secrets.
// The text is hashed once for each secret, however many signatures a request brings.
func signedBy(secrets, signatures []string, decode decoder, parts ...[]byte) bool {
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		for _, part := range parts {
			mac.Write(part)
		}
		want := mac.Sum(nil)
		for _, signature := range signatures {
			if got, err := decode(signature); err == nil && hmac.Equal(got, want) {
				return true
			}
		}
	}
	return false
}

// timeAndSignatures reads a header such as "t=1700000000,v1=…,v1=…".
func timeAndSignatures(header, timeLabel string) (timestamp string, signatures []string) {
	for item := range strings.SplitSeq(header, ",") {
		label, value, _ := strings.Cut(item, "=")
		label, value = strings.TrimSpace(label), strings.TrimSpace(value)
		switch {
		case value == "":
		case strings.EqualFold(label, timeLabel):
			timestamp = value
		case strings.EqualFold(label, "v1"):
			signatures = append(signatures, value)
		}
	}
	return timestamp, signatures
}

// checkClock refuses a signed time that is not near now. It is called after the signature has
// matched, so that the cause "clock" always means that the secret is right.
func checkClock(timestamp string, now time.Time) error {
	at, ok := signedTime(timestamp)
	if !ok {
		return &Refusal{webhook.RefusedClock, "the signed time cannot be read: it must be Unix seconds, Unix milliseconds or RFC 3339"}
	}
	if at.Before(now.Add(-tolerance)) || at.After(now.Add(tolerance)) {
		return errClock
	}
	return nil
}

func signedTime(timestamp string) (time.Time, bool) {
	const firstInMilliseconds = 1e11 // as seconds, the year 5138
	number, err := strconv.ParseInt(timestamp, 10, 64)
	switch {
	case err != nil:
		at, err := time.Parse(time.RFC3339, timestamp)
		return at, err == nil
	case number >= firstInMilliseconds:
		return time.UnixMilli(number), true
	default:
		return time.Unix(number, 0), true
	}
}
