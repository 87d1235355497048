package snippet_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/format"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/client"
	"github.com/chasqui-hooks/chasqui/internal/signing"
	"github.com/chasqui-hooks/chasqui/internal/signing/snippet"
	"github.com/chasqui-hooks/chasqui/internal/testkit/migrated"
	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/testkit/testdb"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// hostile would end a literal or a comment, or read a variable, in one language or another. It is written for JSON.
const hostile = `\"'\\ $body ?> */ ` + "`" + ` %s ñ\u2028😀</script>`

// formats each say whether they sign a time, so that the test does not take that from the code that it tests.
var formats = []struct {
	timed    bool
	settings string
}{
	{true, `{}`},
	{true, `{"signature":{"header_prefix":"pago"}}`},
	{true, `{"signature":{"scheme":"ed25519"}}`},
	{true, `{"signature":{"scheme":"ed25519","header_prefix":"x-$a'b"}}`},
	{false, `{"signature":{"scheme":"hmac","header":"X-Sig"}}`},
	{false, `{"signature":{"scheme":"hmac","header":"X-Sig","prefix":"sha1=","algorithm":"SHA-1"}}`},
	{false, `{"signature":{"scheme":"hmac","header":"X-Sig","encoding":"base64","separator":"="}}`},
	{true, `{"signature":{"scheme":"hmac","header":"X-Sig","prefix":"t={timestamp},v1=",
		"signed_text":"{timestamp}.{body}","separator":",v1="}}`},
	{true, `{"signature":{"scheme":"hmac","header":"X-Sig","prefix":"{timestamp}0","algorithm":"sha512",
		"signed_text":"{body}{timestamp}{body}","separator":"a"}}`},
	{true, `{"signature":{"scheme":"hmac","header":"X-Sig","timestamp_header":"X-Time","algorithm":"sha512",
		"encoding":"base64","separator":" ","signed_text":
		"{header:Webhook-Id}\n{header:content-type}\r\t{header:User-Agent}{header:X-About}{timestamp}{body}"},
		"headers":{"X-About":"ñ {type} of {tenant}"}}`},
	{true, `{"signature":{"scheme":"hmac","header":"X-Sig","signed_text":"{header:X-At}:{body}"},
		"headers":{"x-at":"at {timestamp} {id}"}}`},
	{true, `{"signature":{"scheme":"hmac","header":"X-$a'b","prefix":"` + hostile + `{timestamp}` + hostile + `",
		"signed_text":"` + hostile + `{timestamp}\n{body}","separator":"` + hostile + `","encoding":"base64"}}`},
}

// A trial is one call of a format's code. Headers and body are bytes, which JSON carries in base64.
type trial struct {
	Format  int               `json:"format"`
	Secret  string            `json:"secret"`
	Headers map[string][]byte `json:"headers"`
	Body    []byte            `json:"body"`

	what    string
	genuine bool
	header  http.Header
}

// trialsOf has the server send webhooks in a format, before and during a rotation, and makes forgeries of them.
func trialsOf(t *testing.T, node *servertest.Node, index int, f *signing.Format) (trials []trial) {
	add := func(what string, genuine bool, secret string, w servertest.Webhook) {
		headers := map[string][]byte{}
		for name := range w.Header {
			headers[name] = []byte(w.Header.Get(name))
		}
		trials = append(trials, trial{index, signing.ForReceiver(secret), headers, w.Body, what, genuine, w.Header})
	}
	name, merchant, secret := fmt.Sprint("f", index), servertest.Receive(t, http.StatusOK), f.NewSecret()
	if f.Settings.Signature.Scheme == webhook.SchemeHMAC && index%2 == 0 {
		secret = "contraseña, $1"
	}
	node.Do(http.MethodPut, "/v1/formats/"+name, formats[index].settings)
	node.Do(http.MethodPut, client.Tenant(name, "endpoints", "shop"),
		fmt.Sprintf(`{"url":%q,"format":%q,"secret":%q,"body":"data"}`, merchant.URL, name, secret))
	send := func() servertest.Webhook {
		node.Do(http.MethodPost, client.Tenant(name, "events"), `{"type":"paid","data":{"payer": "Peña 😀"}}`)
		return merchant.Next()
	}
	sent := send()
	add("a webhook", true, secret, sent)
	add("another secret", false, f.NewSecret(), sent)
	add("an unreadable secret", false, "whpk_%", sent)
	add("an altered body", false, secret,
		servertest.Webhook{Header: sent.Header, Body: append(slices.Clone(sent.Body), ' ')})
	add("no headers", false, secret, servertest.Webhook{Body: sent.Body})
	signature := sent.Header.Get(f.Recipe().Header)
	for _, value := range []string{"", "\xff", signature[:len(signature)-8], signature[:len(signature)-f.Recipe().Size]} {
		header := sent.Header.Clone()
		header.Set(f.Recipe().Header, value)
		add("the signature "+value, false, secret, servertest.Webhook{Header: header, Body: sent.Body})
	}

	key, err := f.Key(secret)
	servertest.Must(t, err)
	signed := func(key []byte, skew time.Duration) servertest.Webhook {
		header := sent.Header.Clone()
		f.Sign(header, signing.Attempt{EventID: "evt_1", At: time.Now().Add(skew), Tenant: webhook.Tenant{ID: name}},
			sent.Body, [][]byte{key})
		return servertest.Webhook{Header: header, Body: sent.Body}
	}
	add("a clock that is a little ahead", true, secret, signed(key, 4*time.Minute))
	add("an old time", !formats[index].timed, secret, signed(key, -6*time.Minute))
	add("a time far ahead", !formats[index].timed, secret, signed(key, time.Hour))
	if f.Settings.Signature.Scheme != webhook.SchemeEd25519 {
		add("an empty secret", false, "", signed(nil, 0))
	}

	rotated := servertest.Call[webhook.SigningSecret](node, http.MethodPost,
		client.Tenant(name, "endpoints", "shop", "rotate-secret"), json.RawMessage(`{"overlap":"1h"}`))
	sent = send()
	add("the old secret of a rotation", true, secret, sent)
	add("the new secret of a rotation", !f.Settings.Signature.SignsOnce(), rotated.Secret, sent)
	add("another secret during a rotation", false, f.NewSecret(), sent)
	return trials
}

// runners each load the code of every format from f0, f1 and so on, and print the verdict on each trial.
var runners = map[string]struct {
	extension string
	command   []string
}{
	"php":    {"php", []string{"php", "-d", "error_reporting=-1", "-d", "display_errors=1", "run.php"}},
	"python": {"py", []string{"python3", "-W", "error", "run.py"}},
	"node":   {"js", []string{"node", "run.js"}},
	"go":     {"go", []string{"go", "run", "."}},
}

func TestTheCodeOfEachLanguageVerifiesRealWebhooks(t *testing.T) {
	node := servertest.Start(t, migrated.SQLite(t))
	var all []*signing.Format
	var trials []trial
	for i, given := range formats {
		var settings webhook.FormatSettings
		servertest.Must(t, json.Unmarshal([]byte(given.settings), &settings))
		f, err := signing.NewFormat(settings)
		servertest.Must(t, err)
		all, trials = append(all, f), append(trials, trialsOf(t, node, i, f)...)
	}
	for _, try := range trials {
		f := all[try.Format]
		if key, err := f.Key(try.Secret); err == nil {
			err := f.Recipe().VerifyHMAC(try.header, try.Body, [][]byte{key}, time.Now())
			if (err == nil) != try.genuine {
				t.Errorf("format %d, %q: VerifyHMAC gave %v", try.Format, try.what, err)
			}
		}
	}
	for _, language := range snippet.Languages {
		t.Run(language.Name, func(t *testing.T) {
			verdicts := run(t, language.Name, all, trials)
			for i, try := range trials {
				if verdicts[i] != try.genuine {
					t.Errorf("format %d, %q: accepted is %v", try.Format, try.what, verdicts[i])
				}
			}
		})
	}
}

// run makes all the trials in one process.
func run(t *testing.T, language string, all []*signing.Format, trials []trial) (verdicts []bool) {
	runner, dir := runners[language], t.TempDir()
	if _, err := exec.LookPath(runner.command[0]); err != nil {
		testdb.Skip(t, runner.command[0]+" is not on PATH")
	}
	if language == "python" && exec.CommandContext(t.Context(), "python3", "-c", "import cryptography").Run() != nil {
		testdb.Skip(t, "Python lacks the package cryptography")
	}
	servertest.Must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", language))))
	for i, f := range all {
		code, err := snippet.Write(f, language)
		servertest.Must(t, err)
		if strings.Contains(strings.ToLower(code), "chasqui") {
			t.Errorf("the code names the product:\n%s", code)
		}
		switch language { // One process has all the functions, so each needs a name of its own.
		case "php":
			code = strings.Replace(code, "<?php", fmt.Sprintf("<?php namespace f%d;", i), 1)
		case "go":
			if formatted, err := format.Source([]byte(code)); err != nil || string(formatted) != code {
				t.Errorf("gofmt would change this (%v):\n%s", err, code)
			}
			code = strings.NewReplacer("package webhooks", "package main", "func VerifyWebhook",
				fmt.Sprintf("func init() { verifiers[%d] = verify%[1]d }\nfunc verify%[1]d", i)).Replace(code)
		}
		file := filepath.Join(dir, fmt.Sprintf("f%d.%s", i, runner.extension))
		servertest.Must(t, os.WriteFile(file, []byte(code), 0o600))
	}
	command := exec.CommandContext(t.Context(), runner.command[0], runner.command[1:]...)
	if language == "go" {
		servertest.Must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module trials\ngo 1.20\n"), 0o600))
	}
	input, err := json.Marshal(trials)
	servertest.Must(t, err)
	command.Dir, command.Stdin = dir, bytes.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil || json.Unmarshal(output, &verdicts) != nil || len(verdicts) != len(trials) {
		t.Fatalf("%v: %s", err, output)
	}
	return verdicts
}
