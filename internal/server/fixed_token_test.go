package server_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestFixedTokenIsRotatedAndNeverPassedOnOrShown(t *testing.T) {
	const first, second, wrong = "fixed-secret-number-1", "fixed-secret-number-2", "fixed-secret-number-3"
	onBoth(t, func(t *testing.T, db string) {
		n, application := servertest.Start(t, db), servertest.Receive(t, http.StatusOK)
		addEndpoint(n, application.URL)
		n.Do(http.MethodPost, shop+"/sources",
			`{"id":"psp","provider":"token","secret":"`+first+`","token":{"header":"X-Key","id_field":"id"}}`)
		n.Refused(http.StatusUnprocessableEntity, http.MethodPost, shop+"/sources/psp/rotate-secret", `{"secret":"1"}`)
		n.Do(http.MethodPost, shop+"/sources/psp/rotate-secret", `{"secret":"`+second+`"}`)
		post := func(id, token string, want int) {
			t.Helper()
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, n.URL+"/in/psp",
				strings.NewReader(`{"id":"`+id+`","type":"paid","echo":"`+token+`"}`))
			servertest.Must(t, err)
			request.Header.Set("X-Key", token)
			response, err := http.DefaultClient.Do(request)
			servertest.Must(t, err)
			defer response.Body.Close()
			answer, err := io.ReadAll(response.Body)
			if err != nil || response.StatusCode != want || strings.Contains(string(answer), "fixed-secret") {
				t.Fatalf("got %d %s and %v, want %d", response.StatusCode, answer, err, want)
			}
		}
		for id, token := range map[string]string{"a": first, "b": second} {
			post(id, token, http.StatusOK)
			if got := application.Next(); strings.Contains(string(got.Body), "fixed-secret") ||
				got.Header.Get("X-Key") != "" {
				t.Errorf("the application got %s with %v", got.Body, got.Header)
			}
		}
		post("c", wrong, http.StatusUnauthorized)
		source := servertest.Call[webhook.Source](n, http.MethodGet, shop+"/sources/psp", nil)
		if len(source.Refusals) != 1 || !source.Refusals[0].Cause.IsOfSignedRequest() ||
			strings.Contains(source.Refusals[0].Detail, "fixed-secret") {
			t.Errorf("the refusals are %+v", source.Refusals)
		}
	})
}
