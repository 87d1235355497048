package console

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	tags "golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var (
	// english has only those of the API's messages that name a field or a value otherwise than the forms do.
	//go:embed locales/en.json
	english []byte
	//go:embed locales/es.json
	spanish []byte
	//go:embed locales/pt.json
	portuguese []byte
)

// language says things to one kind of reader. Phrases are written in English, and looked up by their text.
type language struct {
	Code, Name string
	phrases    map[string]string
	months     []string
	printer    *message.Printer
}

var (
	languages = []*language{
		newLanguage("en", "English", "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", english),
		newLanguage("es", "Español", "ene feb mar abr may jun jul ago sep oct nov dic", spanish),
		newLanguage("pt", "Português", "jan fev mar abr mai jun jul ago set out nov dez", portuguese),
	}
	matcher = tags.NewMatcher([]tags.Tag{tags.English, tags.Spanish, tags.Portuguese})
)

func newLanguage(code, name, months string, phrases []byte) *language {
	l := &language{Code: code, Name: name, months: strings.Fields(months), printer: message.NewPrinter(tags.Make(code))}
	if err := json.Unmarshal(phrases, &l.phrases); err != nil {
		panic("the phrases of " + name + ": " + err.Error())
	}
	return l
}

// matchLanguage takes preferences in the form of Accept-Language, the strongest first.
func matchLanguage(preferences ...string) *language {
	_, index := tags.MatchStrings(matcher, preferences...)
	return languages[index]
}

// say translates a phrase and fills it in.
func (l *language) say(phrase string, args ...any) string {
	if translated, ok := l.phrases[phrase]; ok {
		phrase = translated
	}
	return l.printer.Sprintf(phrase, args...)
}

func (l *language) count(n int, one, many string) string {
	if n == 1 {
		return l.say(one, n)
	}
	return l.say(many, n)
}

func (l *language) number(n reflect.Value) string { return l.printer.Sprint(reflect.Indirect(n).Int()) }

// word says one of the words.
func (l *language) word(key string, args ...any) string {
	return l.say(words[key], args[:min(len(args), strings.Count(words[key], "%"))]...)
}

// label names a form's field, or a setting that has no field of its own.
func (l *language) label(name string) string {
	return cmp.Or(l.word("label."+name), l.word("setting."+name))
}

// told is a fault or a warning in a reader's words. Its text stays in English if the language has none for it.
type told struct{ Label, Text, Language string }

func (l *language) tell(f fault) told {
	if hint := l.word("field." + f.Input); hint != "" && f.Code == apperr.CodeInvalid {
		return told{Text: hint, Language: l.Code}
	}
	label := cmp.Or(l.label(f.Input), f.Field)
	if f.Line > 0 {
		label = l.say("%s, line %d", label, f.Line)
	}
	if text, ok := l.translate(cmp.Or(f.Phrase, f.Message), f.Values); ok {
		return told{label, text, l.Code}
	}
	return told{label, f.Message, "en"}
}

// warn tells a warning in the reader's language, or else as the API does.
func (l *language) warn(w webhook.Warning) told {
	label := cmp.Or(l.label(w.Field), w.Field)
	if text, ok := l.translate(w.Phrase, w.Values); ok {
		return told{label, text, l.Code}
	}
	w.Field = ""
	return told{label, w.String(), "en"}
}

// translate fills in the translation of a phrase from another package, and reports whether there is one.
func (l *language) translate(phrase string, values []any) (string, bool) {
	translated, ok := l.phrases[phrase]
	if !ok || len(values) == 0 {
		return translated, ok
	}
	values = slices.Clone(values)
	for i, value := range values {
		switch text := value.(type) {
		case apperr.Term:
			values[i] = cmp.Or(l.phrases[string(text)], string(text))
		case string:
			// A value of several words can be a phrase itself, such as the rule by which an address is refused.
			if strings.Contains(text, " ") {
				values[i] = cmp.Or(l.phrases[text], text)
			}
		}
	}
	// The printer would write numbers otherwise than they must be typed.
	return fmt.Sprintf(translated, values...), true
}

// term says a value of one of the API's enumerations, or repeats one that has no word.
func (l *language) term(kind string, value reflect.Value) string {
	name := reflect.Indirect(value).String()
	if words[kind+"."+name] == "" {
		return name
	}
	return l.word(kind + "." + name)
}

// date is in UTC, like the API's times, so that support and a merchant talk of the same moment.
func (l *language) date(t webhook.Time) string {
	utc := t.Std().UTC()
	return utc.Format("2 ") + l.months[utc.Month()-1] + utc.Format(" 2006, 15:04:05 UTC")
}

// span gives a length of time in its largest unit, and the next where that matters.
func (l *language) span(d time.Duration) string {
	d = max(d, 0).Round(time.Second)
	hours, minutes := int(d.Hours()), int(d.Minutes())%60
	switch {
	case d < time.Minute:
		return l.printer.Sprintf("%d s", int(d.Seconds()))
	case d < time.Hour:
		return l.printer.Sprintf("%d min", minutes)
	case d < 10*time.Hour && minutes > 0:
		return l.printer.Sprintf("%d h %d min", hours, minutes)
	case d < 2*webhook.Day:
		return l.printer.Sprintf("%d h", hours)
	}
	return l.say("%d days", hours/24)
}

func (l *language) relative(d time.Duration) string {
	switch {
	case d >= time.Second:
		return l.say("in %s", l.span(d))
	case d > -2*time.Second:
		return l.say("just now")
	}
	return l.say("%s ago", l.span(-d))
}
