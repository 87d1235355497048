package cli

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestAListPrintsEachPageBeforeItReadsTheNext(t *testing.T) {
	t.Parallel()
	words := []string{"", "a long word", "short", "", "x"} // Two pages are empty.
	tb := table[string]{header: []string{"WORD", "END"}, cells: func(word string) []string { return []string{word, ""} }}
	for asJSON, want := range map[bool]string{
		false: "WORD         END\na long word  -\nshort        -\nx            -\n",
		true:  "\"a long word\"\n\"short\"\n\"x\"\n",
	} {
		var out strings.Builder
		read := pageReader[string](func(after string, _ uint) (page webhook.Page[string], _ error) {
			at := len(after)
			if at > 0 {
				has(t, out.String(), words[at-1])
			}
			page.Data, page.Next = onlyIf(words[at] != "", words[at:at+1]), onlyIf(at+1 < len(words), after+".")
			return page, nil
		})
		servertest.Must(t, showPages(printer{Streams{Out: &out, Err: io.Discard}, asJSON}, read.pages(everything), tb))
		equal(t, "the list", out.String(), want)
	}
}

func TestAListThatBreaksOffFailsAndCanGoOn(t *testing.T) {
	t.Parallel()
	p, _ := longAudit(t)
	code, start, complaint := p.through(nil, answering(http.StatusUnauthorized, "")).run("audit --limit 0 --json")
	equal(t, "exit code", code, exitFailure)
	has(t, complaint, "incomplete, with 1,000 rows")
	_, cursor, _ := strings.Cut(complaint, "--after ")
	equal(t, "both parts make the whole",
		start+p.ok("audit --limit 0 --json --after "+cursor) == p.ok("audit --limit 0 --json"), true)
}
