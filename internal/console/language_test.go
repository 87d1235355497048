package console

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// find returns what the groups of a pattern match in some files.
func find(t *testing.T, files fs.FS, glob, pattern string) (found []string) {
	names, _ := fs.Glob(files, glob)
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
			found = append(found, match[1:]...)
		}
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", glob, pattern)
	}
	return found
}

// faultPhrases are the ways in which a form can be refused.
func faultPhrases(t *testing.T) (phrases []string) {
	const made = `(?:(?:Invalid|Errorf)\(\s*(?:fmt.Sprintf\([^)]*\)|[^,(]+),|invalidURL\(|Message:)\s*` +
		`("(?:[^"\\]|\\.)+")`
	for _, glob := range []string{
		"console/*[^t].go", "provider/catalog/validate.go", "service/sources.go", "delivery/filter.go",
		"outbound/guard.go", "webhook/locks.go", "webhook/headers.go", "webhook/url.go", "webhook/url_mask.go",
		"webhook/endpoint_[cfops]*[^t].go", "webhook/endpoint_tls.go", "lib/pemtext/pemtext.go", "webhook/names.go",
		"provider/catalog/headers.go", "provider/fields.go", "provider/adyen/adyen.go", "provider/hmac/hmac.go",
		"provider/razorpay/razorpay.go", "provider/square/square.go", "provider/standard/standard.go",
		"provider/token/token.go", "store/deliveries_recover_include.go", "signing/template.go",
		"provider/catalog/warnings.go", "provider/paypal/certificates.go", "provider/paypal/paypal.go",
		"provider/stripe/stripe.go",
	} {
		for _, quoted := range find(t, os.DirFS(".."), glob, made) {
			phrase, _ := strconv.Unquote(quoted)
			phrases = append(phrases, phrase)
		}
	}
	phrases = append(phrases, refusalPhrases(t)...)
	for _, cause := range find(t, os.DirFS(".."), "outbound/wording.go", `(?m)^\t\t(?:Operator|Merchant): "(.+)"`) {
		if phrases = append(phrases, cause); strings.Contains(cause, "plain http") {
			phrases = append(phrases, cause+"; use https")
		}
	}
	return phrases
}

func TestEveryFormIsGuarded(t *testing.T) {
	const posting = `(?s)<form [^>]*method="post"(.*?)</form>`
	outsideSessions := regexp.MustCompile(`link "(sign-in|sign-out|enter|preferences)"|{{.Action}}`)
	for _, form := range slices.Concat(find(t, templates, "templates/*.html", posting),
		find(t, templates, "templates/pages/*.html", posting)) {
		if !strings.Contains(form, `{{template "guard"`) && !outsideSessions.MatchString(form) {
			t.Errorf("a form could act twice: %.100s", form)
		}
	}
}

func TestEveryPhraseIsTranslated(t *testing.T) {
	const said = `[{( ]t "([^"]+)"`
	phrases := slices.Concat(
		find(t, templates, "templates/*.html", said), find(t, templates, "templates/pages/*.html", said),
		find(t, templates, "templates/pages/*.html", `count \S+ "([^"]+)" "([^"]+)"`),
		find(t, os.DirFS("."), "*.go", `\.say\(\s*"([^"]+)"`), faultPhrases(t),
		[]string{webhook.DamagedEndpoint, webhook.DamagedSource, apperr.RemedyNameHeader},
		[]string{webhook.RemedyLocked, webhook.DeliveredAlready}, shapeWarnings(),
		warningPhrases(t, "webhook/*.go", "outbound/warnings.go", "provider/catalog/warnings.go",
			"store/endpoints_shown.go"),
	)
	for _, about := range webhook.ProblemKinds {
		phrases = append(phrases, about.Message, about.Remedy)
	}
	for key, phrase := range words {
		// A provider's title is usually a brand, which needs no translation.
		if !strings.HasPrefix(key, "provider.") || languages[1].phrases[phrase] != "" {
			phrases = append(phrases, phrase)
		}
	}
	for _, cause := range slices.AppendSeq(slices.Collect(maps.Values(causes)), maps.Values(statuses)) {
		phrases = append(phrases, cause.Title, cause.Advice)
	}
	// A provider's own warnings may stay in English, so that adding a provider needs no change to the console.
	optional := constantTexts(t, "provider/*/*.go", "store/watches.go")
	verbs := regexp.MustCompile(`%(\[\d\])?[.\d]*[a-zU%]`)
	for _, l := range languages[1:] {
		for _, phrase := range phrases {
			translated := l.phrases[phrase]
			if phrase != "" && translated == "" ||
				!slices.Equal(verbs.FindAllString(phrase, -1), verbs.FindAllString(translated, -1)) {
				t.Errorf("%s has %q for %q", l.Name, translated, phrase)
			}
		}
		for phrase := range l.phrases {
			if !slices.Contains(phrases, phrase) && !slices.Contains(optional, phrase) {
				t.Errorf("%s translates %q, which nothing says", l.Name, phrase)
			}
		}
	}
}

func TestTheEnginesVocabularyHasWords(t *testing.T) {
	const audited = `t\.Audit\((?:.|,\n)*?,\s+"([a-z_]+\.[a-z_]+)"`
	internal := os.DirFS("..")
	for _, cause := range find(t, internal, "webhook/failure.go", ` FailureCause = "(.+)"`) {
		if causes[webhook.FailureCause(cause)].Advice == "" {
			t.Errorf("the cause %q has no explanation", cause)
		}
	}
	for kind, values := range map[string][]string{
		"action":   find(t, internal, "store/*.go", audited),
		"reason":   find(t, internal, "webhook/*.go", ` Reason = "(\w+)"`),
		"disabled": find(t, internal, "webhook/*.go", ` DisabledReason = "(\w+)"`),
		"refusal":  find(t, internal, "webhook/*.go", ` RefusalCause = "(\w+)"`),
		"remedy":   find(t, internal, "webhook/*.go", ` RefusalCause = "(\w+)"`),
		"found":    find(t, internal, "webhook/*.go", ` LookupCause = "(\w+)"`),
		"problem":  find(t, internal, "lib/apperr/*.go", ` Code = "(\w+)"`),
	} {
		for _, value := range values {
			if words[kind+"."+value] == "" {
				t.Errorf("no word for %s.%s", kind, value)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	for failure, want := range map[string]string{
		"timeout: no answer within 15s": "Sin respuesta a tiempo",
		"gremlins: a release said so":   "gremlins: a release said so",
		"blocked address: not public":   "Dirección no permitida",
		webhook.ResultText(204, ""):     "Aceptado",
		webhook.ResultText(308, ""):     "Redirigido",
		webhook.ResultText(404, ""):     "Ruta no encontrada",
		webhook.ResultText(418, ""):     "Solicitud rechazada",
		webhook.ResultText(599, ""):     "Error del servidor",
		webhook.ResultText(999, ""):     "Respuesta no válida",
	} {
		if got := matchLanguage("es").explain(failure).Title; got != want {
			t.Errorf("%s: got %q, want %q", failure, got, want)
		}
	}
}

func TestRelativeTimes(t *testing.T) {
	var got []string
	for _, d := range []time.Duration{
		0, 30 * time.Second, -10 * time.Minute, 61 * time.Minute, -31 * time.Hour, -72 * time.Hour,
	} {
		got = append(got, languages[0].relative(d))
	}
	if text := strings.Join(got, "; "); text != "just now; in 30 s; 10 min ago; in 1 h 1 min; 31 h ago; 3 days ago" {
		t.Error(text)
	}
}
