package cli

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestPublicURLHoldsNoCredentials(t *testing.T) {
	pasted := "https://a.example/" + " "
	for given, want := range map[string]string{
		pasted: "https://a.example", "https://u:hush@a.example": "", "https://a.example/?key=hush": "",
	} {
		if got, err := publicURL(given); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", given, got, err)
		}
	}
}

func TestPublicURLWithAPathIsRefusedAtTheStart(t *testing.T) {
	has(t, local(t).fails("serve --public-url https://a.example/hooks"), "--public-url: cannot have a path")
}

func TestServeWarnsOfAMistypedVariable(t *testing.T) {
	for _, name := range []string{"CHASQUI_ALRET_URL", "CHASQUI_SERVICE_HOST", "CHASQUI_URL", "CHASQUI_TENANT"} {
		t.Setenv(name, "hunter22")
	}
	serve := terminalUser{t: t}.start("serve --listen 127.0.0.1:0 --db " + filepath.Join(t.TempDir(), "chasqui.db"))
	serve.await("listening")
	warnings := strings.Join(serve.err.LinesWith("looks mistyped"), "\n")
	if !strings.HasSuffix(warnings, "variable=CHASQUI_ALRET_URL resembles=CHASQUI_ALERT_URL") ||
		strings.Contains(warnings, "\n") || serve.err.Has("hunter22") {
		t.Errorf("the log has %s", serve.err.String())
	}
}
