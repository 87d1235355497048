package webhook

import (
	"crypto/sha256"
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
)

// maxForeignText bounds the ids, the type and the content type that a provider chooses, in bytes.
const maxForeignText = 255

// Arrival is what a provider's webhook, or an entry of its event list, says about itself.
type Arrival struct {
	Key     string // for deduplication within the source; never empty
	EventID string // the provider's, if it has one
	Type    string // the provider's, if it has one
	// TestMode means that the provider says that the event is about test money.
	TestMode bool
	// Hint is the payment to look up. It can differ from PaymentID, which is the id that the event names to the
	// application.
	Hint      Hint
	PaymentID string // the payment that it names, if any
	// Fact is what the webhook says of that payment. It is for a provider that has no lookup, whose payments a
	// provider.Folder works out from their webhooks.
	Fact        string
	Account     string            // the provider's account that it belongs to, if it says
	Headers     map[string]string // those that an application may need, by canonical name
	ContentType string
	Body        []byte
}

// Entry prepares the arrival for the store. It refuses nothing: what cannot be used is left out
// of the head, and the body is kept whole.
//
// The event's id is a hash of the source and the key. A webhook that comes twice therefore gets the same id, and the
// unique index on ids drops the repeat. The application also sees the same id if the database is rebuilt.
func (a Arrival) Entry(sourceID, provider string) Entry {
	e := Envelope{Head: Head{
		ID:     DerivedEventID(sourceID, a.Key),
		Type:   TypeUnknown,
		Source: &Origin{ID: sourceID, Provider: provider, EventID: ValidText(a.EventID, maxForeignText)},
	}}
	if eventType := strings.TrimSpace(a.Type); IsProviderType(eventType) && !reservedType(eventType) {
		e.Type = eventType
	}
	e.Source.Account, e.Source.Headers = ValidText(a.Account, maxForeignText), a.Headers
	if CheckPaymentID("", a.PaymentID) == nil {
		e.Resource = &Resource{Type: PaymentResource, ID: a.PaymentID}
	}
	if contentType := ValidText(a.ContentType, maxForeignText); httpguts.ValidHeaderFieldValue(contentType) {
		e.Source.ContentType = contentType
	}
	if utf8.Valid(a.Body) && json.Valid(a.Body) {
		e.Data = a.Body
	} else {
		e.DataBase64 = a.Body
	}
	entry := Entry{Envelope: e, TestMode: a.TestMode, Hint: a.UsableHint()}
	if a.EventID != "" && a.Key != KeyOfID(a.EventID) {
		entry.Alias = ProviderEventID(sourceID, a.EventID)
	}
	if e.Resource != nil {
		entry.Fact = a.Fact
	}
	return entry
}

// UsableHint returns the arrival's hint, or the zero Hint if that could not be stored or put in a request.
func (a Arrival) UsableHint() Hint {
	if CheckPaymentID("", a.Hint.PaymentID) != nil || checkAccount(a.Hint.Account) != nil {
		return Hint{}
	}
	return a.Hint
}

// DerivedEventID returns the id of the event that has a key within a scope, such as a source. The hash must never
// change: stored events have these ids, and a repeat of one would otherwise be accepted as new.
func DerivedEventID(scope, key string) string {
	hash := sha256.Sum256([]byte(scope + "\n" + key))
	return "evt_" + idEncoding.EncodeToString(hash[:16])
}

// KeyOfID returns the key for deduplication of an arrival that the provider's event id alone identifies.
func KeyOfID(eventID string) string { return "id:" + eventID }

// ProviderEventID returns what to search for to find an event by the id that its provider gave it. That is the event's
// own id or, if the provider's id is only a part of its key, its Entry.Alias.
func ProviderEventID(sourceID, eventID string) string {
	return DerivedEventID(sourceID, KeyOfID(eventID))
}

// IsProviderType reports whether a provider's name for an event can be its type. Providers spell
// types as they like, as in v2.core.account[identity].updated, so any printable text will do.
func IsProviderType(name string) bool {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	return name != "" && len(name) <= maxForeignText && utf8.ValidString(name) &&
		!strings.ContainsFunc(name, unprintable)
}

// CheckPaymentID refuses what cannot be a provider's id. Providers spell ids as they like,
// so this is looser than TenantSpelling.
func CheckPaymentID(field, id string) error {
	if id == "" || id == "." || id == ".." || len(id) > maxForeignText || !utf8.ValidString(id) ||
		strings.ContainsFunc(id, unicode.IsControl) {
		return apperr.Invalid(field, "must be 1 to %d bytes of text without control characters, and not . or ..",
			maxForeignText)
	}
	return nil
}

// CheckWatchedID is CheckPaymentID for an id that somebody asks to watch. A space that was copied along with it would
// make the provider answer "not found" until the watch expires.
func CheckWatchedID(field, id string) error {
	if id != strings.TrimSpace(id) {
		return apperr.Invalid(field, "must not begin or end with a space")
	}
	return CheckPaymentID(field, id)
}

// Hint is a reason to look a payment up.
type Hint struct {
	PaymentID string
	Account   string // the provider's account to ask, if it is not the token's own
	// Signed means that the provider's signature covers the id, so the provider must know the payment.
	Signed bool
}
