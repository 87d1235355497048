package cli

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

var guideCommand = regexp.MustCompile("chasqui ([a-z][^`#\n]*)")

func commandsIn(t *testing.T, path string) (commands []string) {
	page, err := os.ReadFile(path)
	servertest.Must(t, err)
	for _, match := range guideCommand.FindAllStringSubmatch(string(page), -1) {
		commands = append(commands, strings.TrimSpace(match[1]))
	}
	return commands
}

func TestAMerchantCanFollowTheRetryGuide(t *testing.T) {
	t.Parallel()
	commands := commandsIn(t, "../../docs/merchant/retries.md")
	p, receiver := newPlatform(t), newShop(t, http.StatusOK)
	p.ok("endpoints create --tenant acme --id shop --status disabled", receiver.url)
	p.publish("acme", paid("evt_1042", "pay_1042"))

	merchant := p.with("--key", p.keyOf("acme"))
	for _, command := range commands {
		if !strings.HasPrefix(command, "check ") { // its URL is only an example
			merchant.ok(command)
		}
	}
	has(t, receiver.body("evt_1042"), "pay_1042")
}
