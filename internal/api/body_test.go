package api

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestLargeBodiesShareABudgetThatSmallOnesIgnore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = largeBodies / 2
		reader := newBodyReader(limit)
		read := func(size int, announced bool, want webhook.Code) func() {
			t.Helper()
			request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, size)))
			if !announced {
				request.ContentLength = -1
			}
			body, release, err := reader.read(request)
			if webhook.CodeOf(err) != want || err == nil && len(body) != size {
				t.Fatalf("%d bytes: read %d, %v", size, len(body), err)
			}
			return release
		}
		read(limit+1, true, webhook.CodeTooLarge)
		read(limit+1, false, webhook.CodeTooLarge)
		release := read(limit, true, "")
		read(limit, false, "")
		read(smallBody+1, true, webhook.CodeUnavailable)
		read(smallBody, true, "")
		read(smallBody, false, "")
		release()
		read(limit, true, "")
	})
}
