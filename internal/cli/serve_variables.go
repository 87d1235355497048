package cli

import (
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/chasqui-hooks/chasqui/internal/vault"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// warnOfMistypedVariables names each variable that resembles one of the server's. A slip in CHASQUI_ALERT_URL would
// otherwise show only on the day that an alert is not sent. Other unknown names pass, since Kubernetes adds its own.
func warnOfMistypedVariables(flags []*kong.Flag, log *slog.Logger) {
	known := []string{vault.KeyVariable, vault.PreviousKeyVariable}
	for _, flag := range flags {
		known = append(known, flag.Envs...)
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		meant := slices.IndexFunc(known, func(other string) bool { return webhook.LooksMistyped(name, other) })
		if meant >= 0 && !slices.Contains(known, name) {
			log.Warn("a variable is ignored, and looks mistyped", "variable", name, "resembles", known[meant])
		}
	}
}
