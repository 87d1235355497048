package docs

import (
	"slices"
	"testing"
)

// Other tests run the English pages' commands. A translation must have the same code and the same numbers.
func TestTranslatedGuidesAgreeWithTheEnglish(t *testing.T) {
	const facts = "(```[^`]+```|`[^`\n]+`|\\d+)"
	for _, page := range []string{"merchant/README", "merchant/retries"} {
		english := captures(facts, read(t, page+".md"))
		slices.Sort(english)
		for _, translation := range []string{page + ".es.md", page + ".pt.md"} {
			translated := captures(facts, read(t, translation))
			if slices.Sort(translated); len(english) == 0 || !slices.Equal(translated, english) {
				t.Errorf("%s has\n%q\nand the English page\n%q", translation, translated, english)
			}
		}
	}
}
