package docs

import (
	"slices"
	"testing"
)

// The English guide's commands are run in internal/cli. A translation must have the same code and the same numbers.
func TestTranslatedGuidesAgreeWithTheEnglish(t *testing.T) {
	const facts = "(?m)(`[^`\n]+`|^ *chasqui(?: [^ #\n]+)+|\\d+)"
	english := captures(facts, read(t, "merchant/README.md"))
	slices.Sort(english)
	for _, page := range []string{"merchant/README.es.md", "merchant/README.pt.md"} {
		translated := captures(facts, read(t, page))
		if slices.Sort(translated); len(english) == 0 || !slices.Equal(translated, english) {
			t.Errorf("%s has\n%q\nand the English guide\n%q", page, translated, english)
		}
	}
}
