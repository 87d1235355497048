package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

const timedFormat = `{"signature": {"scheme": "hmac", "header": "X-Sig", "prefix": "t={timestamp},v1=",
	"signed_text": "{header:User-Agent}{header:Content-Type}{timestamp}.{body}"}, "envelope": {"event": "type"}}`

func TestAMerchantListensAndChecksInItsFormat(t *testing.T) {
	const whsec = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
	p := newPlatform(t)
	merchant := local(t).with("--url", p.node.URL, "--key", p.keyOf("acme"))
	for _, f := range []struct{ name, settings, secret, time, remedy string }{
		{"pago", pagoFormat, "s3cr3t,abc", "n/a Refuses an old", "Verify x-pago-signature"},
		{"timed", timedFormat, whsec, "met Refuses an old or future timestamp: answered 401", "the time in x-sig"},
		{"named", `{"signature":{"header_prefix":"sur"}}`, whsec, "timestamp: answered 401", "Verify sur-signature"},
	} {
		address, flags := servertest.FreeAddress(t), " --format "+f.name+" --secret "+f.secret
		p.typing(f.settings).ok("formats put " + f.name)
		has(t, merchant.fails("listen --address "+address+flags), "none of your endpoints has the format "+f.name)
		p.ok("endpoints create --tenant acme --id " + f.name + " http://" + address + flags)
		listen := merchant.start("listen --address " + address + flags)
		listen.await("Listening on")
		p.ok("endpoints test " + f.name)
		has(t, listen.out.String(), "chasqui.test attempt 1 signature verified answered 200")
		lacks(t, listen.out.String(), "(no id)")

		// A busy machine can fail the duty to be quick, so the exit code is not looked at.
		_, report, _ := merchant.run("check http://" + address + flags)
		has(t, report, "met Accepts a valid event", "met Refuses a wrong signature: answered 401, 401, 401", f.time)
		has(t, report, "of "+map[bool]string{true: "9", false: "10"}[f.name == "pago"]+" duties met")
		_, report, _ = merchant.run("check " + newShop(t, http.StatusOK).url + flags)
		has(t, report, "NOT MET Refuses a wrong signature", f.remedy)
	}
	has(t, merchant.fails("listen --format pago --secret whpk_AAAA"), "--secret: is an Ed25519 key")
}

func TestASnippetIsOfTheServersFormatOrOfAFile(t *testing.T) {
	t.Parallel()
	p, file := newPlatform(t), filepath.Join(t.TempDir(), "pago.json")
	p.typing(pagoFormat).ok("formats put pago")
	p.ok("endpoints create http://127.0.0.1/hook --tenant acme --status paused --format pago")
	code := p.ok("formats snippet pago --language php")
	has(t, code, "<?php", `$header("x-pago-signature")`)
	equal(t, "a merchant's code", p.with("--key", p.keyOf("acme")).ok("formats snippet pago --language php"), code)
	has(t, p.with("--key", p.keyOf("bolt")).fails("formats snippet pago --language php"), "none of your endpoints")
	has(t, p.fails("formats snippet other --language php"), "404")

	servertest.Must(t, os.WriteFile(file, []byte(p.ok("formats show pago --json")), 0o600))
	equal(t, "a file's code", local(t).ok("formats snippet --language php", file), code)
	has(t, asJSON[sourceCode](local(t), "formats snippet svix --language go").Code, `"Svix-Signature"`)
	_, _, complaint := local(t).run("formats snippet svix --language cobol")
	has(t, complaint, "--language", "python")
}
