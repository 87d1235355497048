package docs

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/tool/sample"
)

func TestHandlerPageSignsAsTheServerDoes(t *testing.T) {
	values := captures(`(?m)^(?:secret|id|timestamp|body|signature) +(\S+)$`, read(t, "shop/handler.md"))
	key, err := signing.SecretKey(values[0])
	servertest.Must(t, err)
	seconds, err := strconv.ParseInt(values[2], 10, 64)
	servertest.Must(t, err)
	if want := signing.Sign(values[1], time.Unix(seconds, 0), []byte(values[3]), key); values[4] != want {
		t.Errorf("the page has the signature %s, and the server gives %s", values[4], want)
	}
}

func TestShopPagesNameEveryStory(t *testing.T) {
	pages := read(t, "shop/handler.md") + read(t, "shop/payments.md")
	for _, story := range sample.All() {
		if !strings.Contains(pages, "`"+story.Name+"`") {
			t.Errorf("the story %s is missing", story.Name)
		}
	}
}
