package console

import (
	"os"
	"strconv"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// warningPhrases finds the phrases of the warnings in some files.
func warningPhrases(t *testing.T, globs ...string) (phrases []string) {
	const made = `(?:\bWarn\((?:field|"[\w.]+"),|\bwarn\(|` +
		`\{\s*(?:matching\(.*\)|endsWithPunctuation|hasSecondURL),)\s*("[^"]+")`
	for _, glob := range globs {
		for _, quoted := range find(t, os.DirFS(".."), glob, made) {
			phrase, _ := strconv.Unquote(quoted)
			phrases = append(phrases, phrase)
		}
	}
	return phrases
}

func TestWarningsAreToldInThePagesLanguage(t *testing.T) {
	blocked := webhook.Warn("x", "cannot be called: %s", "in live, plain http is not sent over the internet")
	for _, c := range []struct {
		language string
		warning  webhook.Warning
		want     told
	}{
		{"es", blocked, told{"x", "no se puede llamar: en producción, no se envía http sin cifrar por internet", "es"}},
		{"pt", webhook.Warning{Field: "url", Phrase: "has a space in it, which is sent as %20"},
			told{"URL", "tem um espaço, que é enviado como %20", "pt"}},
		{"en", blocked, told{"x", "cannot be called: in live, plain http is not sent over the internet", "en"}},
		{"es", webhook.Warn("secret", "is new to %s", "the console"),
			told{"Secreto de firma", "is new to the console", "en"}},
	} {
		if got := matchLanguage(c.language).warn(c.warning); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
