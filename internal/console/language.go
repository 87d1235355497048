package console

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	tags "golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

//go:embed locales/es.json
var spanish []byte

// language says things to one kind of reader. Phrases are written in English, and looked up by their text.
type language struct {
	Code, Name string
	phrases    map[string]string
	months     []string
	printer    *message.Printer
}

var (
	languages = []*language{
		newLanguage("en", "English", "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec", []byte("{}")),
		newLanguage("es", "Español", "ene feb mar abr may jun jul ago sep oct nov dic", spanish),
	}
	matcher = tags.NewMatcher([]tags.Tag{tags.English, tags.Spanish})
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
	if !strings.Contains(words[key], "%") {
		args = nil
	}
	return l.say(words[key], args...)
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
