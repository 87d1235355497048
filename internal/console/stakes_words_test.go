package console

import (
	"strings"
	"testing"
)

func TestEveryDangerousFormNamesItsDeedAndItsStakes(t *testing.T) {
	const form = `(?s)<form [^>]*method="post" action="{{link(?:To)? "([^"]+)"(.*?)</form>`
	found := find(t, templates, "templates/pages/*.html", form)
	for i := 0; i < len(found); i += 2 {
		route, body := found[i], found[i+1]
		if !strings.Contains(body, `class="danger"`) {
			continue
		}
		if words["deed."+route] == "" {
			t.Errorf("once it is refused, %s would be sent by a button that does not say what it does", route)
		}
		if !strings.Contains(body, `{{template "stakes`) {
			t.Errorf("%s is not checked against what its page showed", route)
		}
	}
}
