package console

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/delivery"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// comparison is an operator of a filter as it is typed, and its name in the API.
type comparison struct{ sign, name string }

var comparisons = []comparison{
	{"=", "eq"}, {"!=", "ne"}, {"in", "in"}, {">", "gt"}, {">=", "gte"}, {"<", "lt"}, {"<=", "lte"},
	{"exists", "exists"},
}

// plainInField is what the path of a field can hold as it stands. Any other character takes a backslash. Otherwise a
// slip such as `country not in ["CL"]` would be read as a test of the field "country not", which no event has.
const plainInField = `\pL\pM\pN_.:@-`

var (
	conditionLine = regexp.MustCompile(
		`^((?:[` + plainInField + `]|\\.)+)(\s*(?:[!<>]?=|[<>])|\s+(?:not\s+in|in|exists)\b)(.*)$`)
	oddInField     = regexp.MustCompile(`[^` + plainInField + `]`)
	escapedInField = regexp.MustCompile(`\\(.)`)

	// withoutHTMLEscapes gives back the signs that Go escapes in JSON. An escaped backslash starts no escape.
	withoutHTMLEscapes = strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">")
)

// conditionLines writes each comparison on a line, as in amount >= 100.
func conditionLines(conditions []webhook.Condition) (text string) {
	for _, condition := range conditions {
		var operands map[string]json.RawMessage
		encoded, _ := json.Marshal(condition) // This cannot fail, since the condition has been stored as JSON.
		_ = json.Unmarshal(encoded, &operands)
		field := oddInField.ReplaceAllString(condition.Field, `\$0`)
		for _, c := range comparisons {
			if operand, has := operands[c.name]; has {
				text += field + " " + c.sign + " " + withoutHTMLEscapes.Replace(string(operand)) + "\n"
			}
		}
	}
	return text
}

func parseConditions(text string) (conditions []webhook.Condition, err error) {
	err = readLines(text, func(line string) error {
		condition, err := parseCondition(line)
		conditions = append(conditions, condition)
		return err
	})
	return conditions, err
}

func parseCondition(line string) (condition webhook.Condition, err error) {
	parts := conditionLine.FindStringSubmatch(line)
	if parts == nil || strings.IndexAny(parts[3], "=<>") == 0 {
		return condition, apperr.Invalid("",
			"must begin with a field, without quotes or spaces, and one of = != > >= < <= in exists")
	}
	sign, operand := strings.TrimSpace(parts[2]), strings.TrimSpace(parts[3])
	known := slices.IndexFunc(comparisons, func(c comparison) bool { return c.sign == sign })
	if known < 0 {
		return condition, apperr.Invalid("", "cannot use not in; write a line with != for each value")
	}
	condition.Field = escapedInField.ReplaceAllString(parts[1], "$1")
	if !json.Valid([]byte(operand)) || operand == "null" && sign != "=" && sign != "!=" ||
		json.Unmarshal([]byte(`{"`+comparisons[known].name+`":`+operand+`}`), &condition) != nil {
		return condition, wrongOperand(sign)
	}
	_, err = delivery.NewFilter([]webhook.Condition{condition})
	return condition, err
}

// wrongOperand advises by the comparison, since the text in quotes that one takes is refused by another.
func wrongOperand(sign string) error {
	switch sign {
	case "in":
		return apperr.Invalid("", "needs a list after in, such as [\"PE\",\"CL\"]")
	case "exists":
		return apperr.Invalid("", "needs true or false after exists")
	case "=", "!=":
		return apperr.Invalid("", "needs one number, true, false, null or text in double quotes after %s", sign)
	}
	return apperr.Invalid("", "needs one number after %s, such as 100 or 12.5", sign)
}
