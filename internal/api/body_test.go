package api

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const limit = stageBytes/2 - 1

func TestLargeBodiesShareABudgetThatSmallerOnesIgnore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := newBodyReader(limit)
		read := func(size int, announced bool, want webhook.Code) *heldBody {
			t.Helper()
			request := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(make([]byte, size)))
			if !announced {
				request.ContentLength = -1
			}
			held := reader.hold(httptest.NewRecorder(), request)
			body, err := held.read()
			if webhook.CodeOf(err) != want || err == nil && len(body) != size {
				t.Fatalf("%d bytes: read %d, %v", size, len(body), err)
			}
			return held
		}
		read(limit+1, true, webhook.CodeTooLarge).release()
		read(limit+1, false, webhook.CodeTooLarge).release()
		first := read(limit, true, "")
		read(limit, false, "")
		read(mediumBody+1, true, webhook.CodeUnavailable).release()
		for _, size := range []int{0, 1, smallBody, smallBody + 1, mediumBody - 1} {
			read(size, true, "").release()
			read(size, false, "").release()
		}
		first.release()
		read(limit, true, "")
	})
}

func TestStalledUploadLosesItsBudget(t *testing.T) {
	reader, outcome := newBodyReader(limit), make(chan error)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		held := reader.hold(w, r)
		defer held.release()
		_, err := held.read()
		outcome <- err
	}))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", limit, make([]byte, mediumBody+1))
	if err := <-outcome; webhook.CodeOf(err) != webhook.CodeMalformed {
		t.Errorf("got %v", err)
	}
}
