// Package terminal keeps text from outside from acting on the terminal that shows it.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// Safe returns text as one line that a terminal only displays. Control characters, line breaks,
// tabs and changes of writing direction become Go escapes, such as \x1b and \n; bytes that are
// not UTF-8 become U+FFFD.
func Safe(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
