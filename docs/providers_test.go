package docs

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

func TestEveryProviderHasAPageAndARow(t *testing.T) {
	headings := []string{"Set-up", "Which id to watch", "How statuses are read", "Limits", "What is unconfirmed"}
	var want []string
	for _, name := range catalog.Names() {
		page := name + ".md"
		want = append(want, page)
		if got := captures(`(?m)^## (.+)$`, read(t, "providers/"+page)); !slices.Equal(got, headings) {
			t.Errorf("%s has the sections %q, and needs %q", page, got, headings)
		}
		if !strings.Contains(section(t, "providers/"+page, "Set-up"), `"provider": "`+name+`"`) {
			t.Errorf("the set-up in %s has no example of a source", page)
		}
	}
	slices.Sort(want)

	pages, err := fs.Glob(os.DirFS("providers"), "[a-z]*.md")
	servertest.Must(t, err)
	if !slices.Equal(pages, want) {
		t.Errorf("there are the pages %q, and the catalog needs %q", pages, want)
	}
	listed := captures("(?m)^\\| \\[`\\w+`\\]\\(([^)]+)\\)", read(t, "providers/README.md"))
	if slices.Sort(listed); !slices.Equal(listed, want) {
		t.Errorf("the table links to %q, and the catalog needs %q", listed, want)
	}
}
