package console

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// refusalPhrases are the ways in which an action can be refused as things stand. Many are joined from several strings.
func refusalPhrases(t *testing.T) (phrases []string) {
	const (
		part = `(?:"(?:[^"\\]|\\.)+"|` + "`[^`]+`" + `|apperr\.Remedy\w+)`
		made = `(?:Invalid\((?:fmt.Sprintf\([^)]*\)|"\w+")|` +
			`Errorf\(apperr.Code(?:Conflict|Invalid|Forbidden|NotFound|Unavailable|TooLarge)),\s*(` +
			part + `(?:\s*\+\s*` + part + `)*)`
	)
	internal, parts := os.DirFS(".."), regexp.MustCompile(part)
	for _, glob := range []string{
		"store/retractions.go", "store/holds.go", "store/events_commands.go", "store/erasure_events.go",
		"store/problems.go", "store/endpoints.go", "store/endpoints_change.go", "store/endpoints_damaged.go",
		"store/sources.go", "store/deliveries_recover_plan.go", "service/retract.go", "webhook/retraction.go",
		"webhook/delivery.go", "webhook/event_type.go", "webhook/usage.go", "webhook/source.go",
		"webhook/type_lists.go", "console/visit.go", "store/events_fanout.go", "webhook/endpoint.go",
		"store/store.go", "store/events_sent_body.go", "service/permissions.go",
	} {
		for _, expression := range find(t, internal, glob, made) {
			var phrase strings.Builder
			for _, quoted := range parts.FindAllString(expression, -1) {
				if name, isRemedy := strings.CutPrefix(quoted, "apperr."); isRemedy {
					quoted = find(t, internal, "lib/apperr/remedies.go", name+` += (".+")`)[0]
				}
				text, _ := strconv.Unquote(quoted)
				phrase.WriteString(text)
			}
			phrases = append(phrases, phrase.String())
		}
	}
	return slices.Concat(phrases, find(t, internal, "store/*.go", `notFound\("([^"]+)",`),
		[]string{"state of the payment", "full or read", "full or support", "full or read or support"})
}

func TestAdviceIsInTheTermsOfTheForms(t *testing.T) {
	ofTheAPI := regexp.MustCompile(`[a-z]_[a-z]|\b(oauth|tls|PUT|PATCH|RFC 3339|force)\b|null for`)
	phrases := slices.Concat(faultPhrases(t), warningPhrases(t, "webhook/*.go", "provider/*/*.go"))
	for _, l := range languages {
		for _, phrase := range phrases {
			if said := cmp.Or(l.phrases[phrase], phrase); ofTheAPI.MatchString(said) {
				t.Errorf("%s has %q; reword it in locales/%s.json", l.Name, said, l.Code)
			}
		}
	}
	verbs := regexp.MustCompile(`%[.\d]*[a-z]`)
	for phrase, reworded := range languages[0].phrases {
		if !slices.Contains(phrases, phrase) ||
			!slices.Equal(verbs.FindAllString(phrase, -1), verbs.FindAllString(reworded, -1)) {
			t.Errorf("%q rewords %q, which nothing says or which has other values", reworded, phrase)
		}
	}
}

func TestAFilterIsReadAsItWasMeantOrRefused(t *testing.T) {
	for line, want := range map[string]string{
		`country not in ["CL"]`: "!= for each", `amount ! = 5`: "must begin", `"amount" >= 100`: "must begin",
		`amount == 5`: "must begin", `amount <> 5`: "must begin", `items[0].sku = 1`: "must begin",
		`country = CL`: "double quotes", `amount > five`: "one number", `amount > 1 and amount < 5`: "one number",
		`amount > "5"`: "without quotes", `country in "CL"`: "a list", `country in null`: "a list",
		`country exists`: "true or false", `payer..id = 1`: "a path",
	} {
		_, err := parseConditions("amount>=1\n\n" + line)
		faults := faultsOf(err)
		if len(faults) != 1 || faults[0].Line != 3 || !strings.Contains(faults[0].Message, want) {
			t.Errorf("%s: got %v, want %q on line 3", line, err, want)
		}
	}
	for _, field := range []string{"país.0.sku", "Order Total", `"amount"`, `a\b`, "country not", "in", "a>=b"} {
		text := conditionLines([]webhook.Condition{{Field: field, Exists: new(true)}})
		if read, err := parseConditions(text); err != nil || read[0].Field != field {
			t.Errorf("%q was written as %q, and read as %+v, %v", field, text, read, err)
		}
	}
}
