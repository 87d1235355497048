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
	TypeReconciled       = "payment.reconciled"
	TypeUnknown          = "unknown"
	TypeTest             = "chasqui.test"
	TypeDeliveryFailed   = "chasqui.delivery.failed"
	TypeEndpointDisabled = "chasqui.endpoint.disabled"
	TypeWatchExpired     = "chasqui.watch.expired"
	TypeSourceGap        = "chasqui.source.gap"

	PaymentResource = "payment"
)

// Head is all of a webhook's body but its data.
type Head struct {
	ID          string      `json:"id"`
	Type        string      `json:"type"`
	Timestamp   Time        `json:"timestamp"`
	Environment Environment `json:"environment" enum:"test,live"`
	Resource    *Resource   `json:"resource,omitzero"`
	Source      *Origin     `json:"source,omitzero"`
	ReprocessOf string      `json:"reprocess_of,omitzero"`
}

// Resource names what an event is about.
type Resource struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Version *int64 `json:"version,omitzero"`
	Status  string `json:"status,omitzero" doc:"The provider's status, in payment.reconciled."`
}

// Origin names the source that an event came from.
type Origin struct {
	ID          string `json:"id"`
	Provider    string `json:"provider"`
	EventID     string `json:"event_id,omitzero"`
	ContentType string `json:"content_type,omitzero"`
}

// Envelope is the body of a webhook. It holds either Data or DataBase64.
type Envelope struct {
	Head
	Data       json.RawMessage `json:"data,omitzero"`
	DataBase64 []byte          `json:"data_base64,omitzero" doc:"A provider's body that is not JSON."`
}

// No member of a Head begins with "data", and JSON escapes every quote inside a string,
// so the first dataMark in a body ends its head.
const (
	dataMark     = `,"data`
	jsonMember   = dataMark + `":`
	base64Member = dataMark + `_base64":"`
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
	end := bytes.Index(body, []byte(dataMark))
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

// SourceID returns the id of the event's source, or "" for a published event.
func (h Head) SourceID() string { return ZeroIfNull(h.Source).ID }
