package cli

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

func TestAlertURLsAreCheckedAndNeverRepeated(t *testing.T) {
	const telegram = "https://api.telegram.org/bot1:SECRET/sendMessage?chat_id=-100"
	file := filepath.Join(t.TempDir(), "url")
	if err := os.WriteFile(file, []byte(telegram+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var config server.Config
	err := alertFlags{AlertURLFile: file, HeartbeatURLFile: file}.applyAlerts(&config)
	if err != nil || config.AlertURL.String() != telegram || config.HeartbeatURL.String() != telegram {
		t.Errorf("the file gives %v and %v, and the error %v", config.AlertURL, config.HeartbeatURL, err)
	}
	for want, flags := range map[string]alertFlags{
		"alert-url: must":      {AlertURL: "chat.example/SECRET"},
		"heartbeat-url: must":  {HeartbeatURL: "ftp://monitor.example/SECRET"},
		"chat_id":              {AlertURL: "https://api.telegram.org/bot1:SECRET/sendMessage"},
		"/slack":               {AlertURL: "https://discord.com/api/webhooks/1/SECRET"},
		"keep one":             {AlertURL: telegram, AlertURLFile: file},
		"file: cannot be read": {AlertURLFile: telegram},
	} {
		err := flags.applyAlerts(&config)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestStatusSendsATestAlert(t *testing.T) {
	t.Parallel()
	chat := servertest.Receive(t, http.StatusOK)
	address, err := url.Parse(chat.URL)
	servertest.Must(t, err)
	p := newPlatform(t, func(c *server.Config) { c.AlertURL = address })
	has(t, p.ok("status --test-alert"), "has taken the test alert")
	has(t, string(chat.Next().Body), "this is a test")
	has(t, newPlatform(t).fails("status --test-alert"), "start it with --alert-url")
}
