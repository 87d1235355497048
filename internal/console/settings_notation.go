package console

import (
	"errors"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// control is the kind of HTML element in which a value is typed or chosen.
type control string

const (
	lineControl     control = "line"
	linesControl    control = "lines"
	passwordControl control = "password" // It never shows what is stored.
	checkboxControl control = "checkbox"
	selectControl   control = "select"
)

// notation is how the values of one Go type are written in a form, and read back. Neither function gets an unset
// value or empty text, which stand for each other in every notation.
type notation struct {
	Control control
	write   func(reflect.Value) string
	read    func(text string) (reflect.Value, error)
}

// newNotation also serves the types that can be converted to and from T, such as named strings.
func newNotation[T any](control control, write func(T) string, read func(string) (T, error)) notation {
	return notation{
		Control: control,
		write: func(value reflect.Value) string {
			converted, _ := reflect.TypeAssert[T](value.Convert(reflect.TypeFor[T]()))
			return write(converted)
		},
		read: func(text string) (reflect.Value, error) {
			value, err := read(text)
			return reflect.ValueOf(value), err
		},
	}
}

// notationOf chooses by a setting's type, so that a new setting of a known type needs nothing here.
func notationOf(t reflect.Type) notation {
	switch t {
	case reflect.TypeFor[webhook.Duration]():
		return newNotation(lineControl, webhook.Duration.String, parseDuration)
	case reflect.TypeFor[webhook.Schedule]():
		return newNotation(lineControl, scheduleText, parseSchedule)
	case reflect.TypeFor[webhook.Headers]():
		return newNotation(linesControl, headerLines, parseHeaders)
	case reflect.TypeFor[[]webhook.Condition]():
		return newNotation(linesControl, conditionLines, parseConditions)
	case reflect.TypeFor[webhook.BodyKind]():
		return newNotation(checkboxControl, func(body webhook.BodyKind) string {
			return tick(body == webhook.BodyData)
		},
			func(string) (webhook.BodyKind, error) { return webhook.BodyData, nil })
	}
	switch t.Kind() {
	case reflect.String:
		return newNotation(lineControl, func(text string) string { return text },
			func(text string) (string, error) { return text, nil })
	case reflect.Slice:
		return newNotation(lineControl, func(items []string) string { return strings.Join(items, ", ") },
			func(text string) ([]string, error) { return splitAtCommas(text), nil })
	case reflect.Bool:
		return newNotation(checkboxControl, tick, func(string) (bool, error) { return true, nil })
	case reflect.Int:
		return newNotation(lineControl, strconv.Itoa, parseCount)
	case reflect.Float64:
		return newNotation(lineControl, rateText, parseRate)
	}
	panic("a form cannot hold a " + t.String())
}

func optionalField[T any](name, text string, parse func(string) (T, error)) (*T, error) {
	if text == "" {
		return nil, nil
	}
	value, err := parse(text)
	if err != nil {
		return nil, apperr.At(name, err)
	}
	return &value, nil
}

// tick is the value of a checkbox.
func tick(checked bool) string {
	if checked {
		return "on"
	}
	return ""
}

func parseDuration(text string) (webhook.Duration, error) {
	duration, err := webhook.ParseDuration(text)
	if err != nil {
		// Every field that takes a duration allows this example, while a timeout would refuse 2m.
		return 0, apperr.Invalid("",
			"%.40q is not a duration; write a number and its unit (ms, s, m, h or d), such as 30s", text)
	}
	return duration, nil
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil {
		return 0, apperr.Invalid("", "%.40q is not a whole number", text)
	}
	return count, nil
}

func rateText(rate float64) string { return strconv.FormatFloat(rate, 'f', -1, 64) }

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(rate) { // NaN would pass every check of a range.
		return 0, apperr.Invalid("", "%.40q is not a number such as 10 or 0.5", text)
	}
	return rate, nil
}

// splitAtCommas keeps spaces, since a provider's type or status can have one in it.
func splitAtCommas(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func gaps(schedule webhook.Schedule) string {
	texts := make([]string, len(schedule))
	for i, gap := range schedule {
		texts[i] = gap.String()
	}
	return strings.Join(texts, ", ")
}

// noRetries is how an empty schedule is typed, since empty text means the default.
const noRetries = "none"

func scheduleText(schedule webhook.Schedule) string {
	if schedule != nil && len(schedule) == 0 {
		return noRetries
	}
	return gaps(schedule)
}

func parseSchedule(text string) (schedule webhook.Schedule, err error) {
	if strings.EqualFold(text, noRetries) {
		return webhook.Schedule{}, nil
	}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		gap, err := parseDuration(item)
		if err != nil {
			return nil, err
		}
		schedule = append(schedule, gap)
	}
	return schedule, nil
}

func headerLines(headers webhook.Headers) (text string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		text += name + ": " + headers[name] + "\n"
	}
	return text
}

// readLines passes each line that is not blank to read, and returns the faults of all of them with their numbers.
func readLines(text string, read func(line string) error) error {
	var faults []error
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if err := read(line); err != nil {
			faults = append(faults, placed{error: err, line: i + 1})
		}
	}
	return errors.Join(faults...)
}

func parseHeaders(text string) (webhook.Headers, error) {
	headers := webhook.Headers{}
	return headers, readLines(text, func(line string) error {
		name, value, ok := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !ok { // The error does not quote the line, which can hold a secret.
			return apperr.Invalid("", "has no colon; write Name: value")
		}
		if _, twice := headers[name]; twice {
			return apperr.Invalid("", "%s is given twice", name)
		}
		headers[name] = value
		return webhook.Headers{name: value}.Validate()
	})
}
