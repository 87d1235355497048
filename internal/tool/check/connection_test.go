package check_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/tool/check"
)

func TestTheCheckReachesWhatTheServerReaches(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"a firewall that wants Accept": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Accept") == "" {
				w.WriteHeader(http.StatusForbidden)
			}
		},
		"an answer with a malformed header": func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = conn.Write([]byte("HTTP/1.1 200 OK\r\nno colon\r\n\r\n"))
				_ = conn.Close()
			}
		},
	} {
		report := run(t, check.Options{URL: serve(t, handler)})
		if first := report.Duties[0]; first.ID != "valid_event" || first.Result != check.Met {
			t.Errorf("%s:\n%s", name, strings.TrimSpace(text(t, report)))
		}
	}
}
