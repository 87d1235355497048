// Package snippet writes the code with which a merchant verifies the webhooks of a format. The code names no product,
// since a platform shows it under its own brand.
package snippet

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/signing"
)

//go:embed templates
var files embed.FS

// Language is one in which there is code.
type Language struct{ Name, Title string }

// Languages lists them all.
var Languages = []Language{{"php", "PHP"}, {"python", "Python"}, {"node", "Node"}, {"go", "Go"}}

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"quote": quote, "lower": strings.ToLower, "tolerance": signing.Tolerance.Seconds,
	}).ParseFS(files, "templates/*"))
})

// Write returns a source file with one function, which says whether a request is a genuine webhook of the format.
func Write(format *signing.Format, language string) (string, error) {
	if !slices.ContainsFunc(Languages, func(l Language) bool { return l.Name == language }) {
		return "", apperr.Invalid("language", "must be php, python, node or go")
	}
	var code strings.Builder
	err := templates().ExecuteTemplate(&code, language+".tmpl", format.Recipe())
	return code.String(), err
}

// quote writes a literal that has the same bytes in all four languages. A format's text enters the code only through
// it, and never in a comment, so that it cannot become code. PHP would read a variable after a dollar sign, and angle
// brackets could end a script that the code is pasted into.
func quote(text string) string {
	var literal strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(`"\$<>`, b) >= 0 {
			fmt.Fprintf(&literal, `\x%02x`, b)
		} else {
			literal.WriteByte(b)
		}
	}
	return `"` + literal.String() + `"`
}
