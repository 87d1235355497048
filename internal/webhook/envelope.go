package webhook

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
)

// Types and resource types that mean something to Chasqui.
const (
	TypeReconciled        = "payment.reconciled"
	TypeOrderReconciled   = "order.reconciled"
	TypeUnknown           = "unknown"
	TypeTest              = "chasqui.test"
	TypeDeliveryFailed    = "chasqui.delivery.failed"
	TypeEndpointDisabled  = "chasqui.endpoint.disabled"
	TypeEndpointFailing   = "chasqui.endpoint.failing"
	TypeEndpointRecovered = "chasqui.endpoint.recovered"
	TypeWatchExpired      = "chasqui.watch.expired"
	TypeVersionIgnored    = "chasqui.version.ignored"
	TypeSourceGap         = "chasqui.source.gap"
	TypeSourceFailing     = "chasqui.source.failing"
	TypeSourceRecovered   = "chasqui.source.recovered"

	PaymentResource = "payment"
	OrderResource   = "order"
)

// ReconciledTypes are those of the events in which Chasqui says what it has worked out about money. Each has a version
// that replaces the earlier ones, so the newest must arrive and the others need not.
var ReconciledTypes = []string{TypeReconciled, TypeOrderReconciled}

// IsReconciled reports whether a type is one of ReconciledTypes.
func IsReconciled(eventType string) bool { return slices.Contains(ReconciledTypes, eventType) }

// Head is all of a webhook's body but its data.
type Head struct {
	ID          string      `json:"id" doc:"The same in every attempt and replay, so deduplicate by it."`
	Type        string      `json:"type" doc:"Such as payment.approved. For an event from a source, the provider's type, or unknown."`
	Timestamp   Time        `json:"timestamp" doc:"When the event happened."`
	Environment Environment `json:"environment" enum:"test,live" doc:"The environment of the event's tenant."`
	Resource    *Resource   `json:"resource,omitzero" doc:"What the event is about."`
	Payment     *Payment    `json:"payment,omitzero" doc:"In payment.reconciled, the payment in the shape that all providers share."`
	Order       *Order      `json:"order,omitzero" doc:"In order.reconciled, the order and what its payments come to."`
	Source      *Origin     `json:"source,omitzero" doc:"Where the event came from; absent for a published one."`
	ReprocessOf string      `json:"reprocess_of,omitzero" doc:"The id of the first event, if this one is a reprocessed copy."`
	Erased      bool        `json:"erased,omitzero" doc:"The payload and the receivers' answers have been erased, and data is null."`
}

// Resource names what an event is about.
type Resource struct {
	Type    string `json:"type" doc:"Such as payment."`
	ID      string `json:"id" doc:"The resource's id."`
	Version *int64 `json:"version,omitzero" doc:"Rises with each change. Ignore an event with a lower one than you have seen."`
	Status  string `json:"status,omitzero" doc:"The status that the publisher gave or, in payment.reconciled, the provider's."`
}

// Origin names the source that an event came from.
type Origin struct {
	ID          string `json:"id" doc:"The source's id."`
	Provider    string `json:"provider" doc:"The source's provider."`
	EventID     string `json:"event_id,omitzero" doc:"The provider's own id of the event."`
	ContentType string `json:"content_type,omitzero" doc:"Of the provider's body."`
	Account     string `json:"account,omitzero" doc:"The provider's account that the event belongs to, such as a Shopify shop or a connected Stripe account."`
	// The names in Headers are canonical, and so begin with a capital. A header named "data…" would otherwise match
	// dataMember, and ParseEnvelope would end the head there.
	Headers map[string]string `json:"headers,omitzero" doc:"The provider's headers that say something about the event. Most providers do not sign them."`
}

// Envelope is the body of a webhook. It holds either Data or DataBase64.
type Envelope struct {
	Head
	Data       json.RawMessage `json:"data,omitzero" doc:"The publisher's or the provider's JSON, byte for byte."`
	DataBase64 []byte          `json:"data_base64,omitzero" doc:"A provider's body that is not JSON."`
}

// No member of a Head begins with "data", and JSON escapes every quote inside a string,
// so the first dataMember in a body ends its head.
const (
	dataMember   = `,"data`
	jsonMember   = dataMember + `":`
	base64Member = dataMember + `_base64":"`
)

// Bytes writes the body. Data is spliced in, since an encoder would reformat it.
func (e Envelope) Bytes() ([]byte, error) {
	head, err := json.Marshal(e.Head)
	if err != nil {
		return nil, err
	}
	head = head[:len(head)-1]
	if e.Data != nil {
		return slices.Concat(head, []byte(jsonMember), e.Data, []byte("}")), nil
	}
	body := base64.StdEncoding.AppendEncode(append(head, base64Member...), e.DataBase64)
	return append(body, `"}`...), nil
}

// ParseEnvelope is the inverse of Envelope.Bytes. Data shares memory with body.
func ParseEnvelope(body []byte) (e Envelope, err error) {
	end := bytes.Index(body, []byte(dataMember))
	if end < 0 {
		return e, errors.New("the event's body has no data")
	}
	if err := json.Unmarshal(append(body[:end:end], '}'), &e.Head); err != nil {
		return e, err
	}
	rest := body[end : len(body)-1]
	if data, ok := bytes.CutPrefix(rest, []byte(jsonMember)); ok {
		e.Data = data
		return e, nil
	}
	encoded := bytes.TrimSuffix(bytes.TrimPrefix(rest, []byte(base64Member)), []byte(`"`))
	e.DataBase64, err = base64.StdEncoding.AppendDecode([]byte{}, encoded)
	return e, err
}

// Payload returns the data alone, as the publisher or the provider sent it.
func (e Envelope) Payload() (data []byte, contentType string) {
	switch {
	case e.Source != nil && e.Source.ContentType != "":
		contentType = e.Source.ContentType
	case e.Data != nil:
		contentType = "application/json"
	default:
		contentType = "application/octet-stream"
	}
	if e.Data != nil {
		return e.Data, contentType
	}
	return e.DataBase64, contentType
}

// PaymentID returns the id of the payment that the event is about, or "".
func (h Head) PaymentID() string {
	if h.Resource == nil || h.Resource.Type != PaymentResource {
		return ""
	}
	return h.Resource.ID
}

// IsAboutNonPayment reports whether the event's resource is of another type than payment. A refund can have the id of
// a payment, and a search by that id finds the events of both.
func (h Head) IsAboutNonPayment() bool {
	return h.Resource != nil && h.Resource.Type != PaymentResource
}

// SourceID returns the id of the event's source, or "" for a published event.
func (h Head) SourceID() string { return ZeroIfNull(h.Source).ID }
