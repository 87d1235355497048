package api

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	repeatHeader = "Idempotency-Key"
	maxRepeatKey = 255
)

// repeatable are the operations that take an Idempotency-Key.
var repeatable = []string{
	"publishEvent", "publishBatch", "publishMixedBatch", "createEndpoint", "createSource", "createKey", "createPortalLink", "createConsoleLink",
	"testEndpoint", "rotateEndpointSecret", "recoverEndpoint", "replayEvent", "dismissEvent", "reprocessEvent",
}

// repeatKey returns "" if the request has none, or its operation takes none.
func repeatKey(r *http.Request, operation string) (string, error) {
	key := r.Header.Get(repeatHeader)
	if key == "" || !slices.Contains(repeatable, operation) {
		return "", nil
	}
	if !webhook.IsLine(key, maxRepeatKey) {
		return "", webhook.Invalid(repeatHeader, "must be one line of 1 to %d bytes", maxRepeatKey)
	}
	return key, nil
}

// nameByRepeatKey gives a publication without an id one that follows from the request's key and its place in the request.
// The rule for ids then finds the repeat, at no further cost.
func nameByRepeatKey(r *http.Request, p *webhook.Publication, place int) error {
	key, err := repeatKey(r, "publishEvent")
	if key != "" && p.ID == nil {
		p.ID = new(webhook.DerivedEventID(fmt.Sprint("repeat ", place), key))
	}
	return err
}
