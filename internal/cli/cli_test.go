package cli

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestEachCommandsHelpHasAnExampleThatParses(t *testing.T) {
	shellWord := regexp.MustCompile(`'[^']*'|\S+`)
	for _, command := range newParser().Model.Leaves(false) {
		example := command.Tag.Get("example")
		if !strings.HasPrefix(example, command.FullPath()) {
			t.Fatalf("%s has no example of its own", command.FullPath())
		}
		args := shellWord.FindAllString(example, -1)[1:]
		if _, err := newParser().Parse(args); err != nil {
			t.Errorf("%s: %v", example, err)
		}
		has(t, local(t).ok(strings.TrimPrefix(command.FullPath(), "chasqui")+" --help"), example)
	}
}

func TestHelpNamesVariablesAndHidesTheirValues(t *testing.T) {
	for command, variable := range map[string]string{
		"events list": "CHASQUI_KEY", "serve": "CHASQUI_DB", "listen": "CHASQUI_LISTEN_SECRET",
		"db copy": "CHASQUI_DB_COPY_TO", "sources create": "CHASQUI_SOURCES_CREATE_RECONCILE_TOKEN",
	} {
		t.Setenv(variable, "hunter2")
		help := local(t).ok("help " + command)
		has(t, help, variable)
		lacks(t, help, "hunter2")
	}
}

func TestAVariableForOneCommandDoesNotReachAnother(t *testing.T) {
	p := newPlatform(t)
	for name, value := range map[string]string{
		"URL": p.node.URL, "KEY": p.node.API.Key, "TENANT": "acme", "JSON": "",
		"TIMEOUT": "3s", "SCHEDULE": "1h", "ENDPOINTS_CREATE_RATE_LIMIT": "7", "DB": t.TempDir() + "/keys.db",
	} {
		t.Setenv("CHASQUI_"+name, value)
	}
	u := local(t)
	has(t, u.ok("endpoints create http://127.0.0.1:1/hooks --id shop"), "Tenant acme", "URL http://127.0.0.1:1/hooks",
		"Timeout 15s", "at once, 50ms", "7 a second")
	has(t, u.fails("endpoints update shop"), "nothing to change")
	equal(t, "the key's tenant", asJSON[webhook.Key](u, "keys create").Tenant, "")
}

func TestWrongUsageSaysWhatToDo(t *testing.T) {
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"evnts"}, `did you mean "events"`},
		{[]string{"events"}, "chasqui events --help"},
		{[]string{"events", "show", ""}, "<event> is empty"},
		{[]string{"events", "replay", "evt_1", "--endpoint", ""}, "--endpoint is empty"},
		{[]string{"keys", "create", "--tenant", ""}, "--tenant is empty"},
		{[]string{"listen", "--secret", ""}, "--secret is empty"},
		{[]string{"recover", "shop"}, "--since"},
		{[]string{"recover", "shop", "--since", "01/02/2026"}, "such as 2d"},
		{[]string{"serve", "--max-body", "1GiB"}, "--max-body: must be a size from 1KiB to 64MiB"},
		{[]string{"endpoints", "update", "shop", "--header", "token"}, "'Name: value'"},
		{[]string{"endpoints", "update", "shop", "--ordered", "--url", "http://127.0.0.1:1/hooks"}, "--endpoint-url"},
	} {
		code, stdout, stderr := local(t).run("", c.args...)
		equal(t, "exit code", code, exitUsage)
		equal(t, "standard output", stdout, "")
		has(t, stderr, c.want)
	}
}

func TestConnectionErrorsSayWhatToDo(t *testing.T) {
	t.Parallel()
	p, u := newPlatform(t), local(t)
	redirecting := httptest.NewServer(http.RedirectHandler(p.node.URL+"/v1/endpoints", http.StatusMovedPermanently))
	defer redirecting.Close()

	has(t, u.fails("events list --url", p.node.URL), "set --key or CHASQUI_KEY")
	has(t, u.fails("events list --key chq_live_WRONG --url", p.node.URL), "unknown or revoked; set --key")
	has(t, u.fails("events list --key chq_x --url localhost:8787"), "--url: must be an http or https URL")
	has(t, p.with("--url", redirecting.URL).fails("endpoints create http://127.0.0.1:1 --tenant acme"), "check the URL")
	has(t, p.fails("publish"), "--tenant or CHASQUI_TENANT")
	away := u.fails("events list --key chq_x --url", "http://user:hunter2@"+servertest.FreeAddress(t))
	has(t, away, "no answer from", "the server is running")
	lacks(t, away, "hunter2")
}

func TestOutsideTextCannotActOnTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b[2J\u009b31m\u202e\x7f\a"
	p, receiver := newPlatform(t), newShop(t, 0)
	receiver.answer(http.StatusGone, hostile)
	p.ok("endpoints create --tenant acme --id shop", receiver.url, "--description", "one\ntwo\t\u202e")
	p.publish("acme",
		`{"id":"evt_1","type":"t","data":"`+"\u009b\u202e\x7f"+
			`","resource":{"type":"payment","id":"pay_1","snapshot":true}}`)
	has(t, p.until("events show evt_1", "shop: failed"), `\x1b[2J\u009b31m\u202e\x7f\a`)

	output := p.fails("events show", hostile) + p.fails("events", hostile)
	for _, command := range []string{"events show evt_1", "payments show pay_1", "endpoints show shop"} {
		output += p.ok(command) + p.ok(command+" --json")
	}
	lacks(t, output, "\x1b", "\u009b", "\u202e", "\x7f", "\a", "\t", "one\ntwo")
	equal(t, "the response in JSON",
		asJSON[webhook.Event](p.terminalUser, "events show evt_1").Deliveries[0].Attempts[0].Response, hostile)
}

func TestMoments(t *testing.T) {
	for given, want := range map[string]string{
		"2026-01-31": "2026-01-31T00:00:00.000Z", "2026-01-31 15:04": "2026-01-31T15:04:00.000Z",
		"2026-01-31T15:04:05": "2026-01-31T15:04:05.000Z", "2026-01-31T15:04:05.5-03:00": "2026-01-31T18:04:05.500Z",
	} {
		var m moment
		servertest.Must(t, m.UnmarshalText([]byte(given)))
		equal(t, given, m.String(), want)
	}
	var m moment
	before := time.Now()
	servertest.Must(t, m.UnmarshalText([]byte("2d")))
	if now := m.Std().Add(2 * webhook.Day); now.Before(before) || now.After(time.Now()) {
		t.Errorf("2d is %s", m)
	}
	equal(t, "a negative duration is refused", m.UnmarshalText([]byte("-2h")) != nil, true)
}

func TestRoughDurations(t *testing.T) {
	for d, want := range map[time.Duration]string{
		29600 * time.Millisecond: "30s", 125 * time.Second: "2m5s", 6*time.Hour - time.Second: "6h",
		49*time.Hour + time.Minute: "2d1h",
	} {
		equal(t, d.String(), roughly(d), want)
	}
}

func TestToolsPassOnTheirFlags(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	has(t, local(t).fails("demo --listen 127.0.0.1:0"), "needs --serve")
	has(t, local(t).fails("demo --serve --listen", strings.TrimPrefix(p.node.URL, "http://")), "in use")
	for _, flag := range []string{
		"--events", "--publishers", "--tenants", "--rate", "--hung", "--backlog", "--watches",
	} {
		has(t, local(t).fails("bench "+flag+"=-1"), flag+": must be from")
	}
}

func TestVersion(t *testing.T) {
	number := asJSON[struct{ Version string }](local(t), "version").Version
	equal(t, "there is a number", number != "", true)
	has(t, local(t).ok("version"), "chasqui "+number)
}
