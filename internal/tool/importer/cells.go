package importer

import (
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// A cellReader turns a cell into JSON. Its error completes a sentence about the field, and never quotes the cell:
// in a row whose cells have slipped, any of them can hold the secret.
type cellReader func(cell string) (json.RawMessage, error)

// readerOf chooses by a setting's type. It returns nil for a setting with parts, such as tls, which has no column.
func readerOf(setting webhook.Setting) cellReader {
	switch t := setting.ValueType(); {
	case t.Kind() == reflect.Struct:
		return nil
	case t == reflect.TypeFor[webhook.Schedule]():
		return readSchedule
	case t == reflect.TypeFor[webhook.Headers]():
		return readHeaders
	case t == reflect.TypeFor[[]string]():
		return readList
	case t.Kind() == reflect.Slice:
		return readJSON
	case t.Kind() == reflect.Bool:
		return readTruth
	case t.Kind() == reflect.Int, t.Kind() == reflect.Float64:
		return readNumber
	case setting.Choices() != nil:
		return readWord
	case setting.Key == "description": // Nothing depends on a note, so one that looks like a damaged number may pass.
		return readNote
	}
	return readText
}

func (c column) readCell(cell string) (json.RawMessage, error) {
	if !utf8.ValidString(cell) {
		return nil, errors.New("is not UTF-8; save the file as CSV UTF-8")
	}
	if err := sheet.CheckComputed(cell); err != nil {
		return nil, err
	}
	return c.read(cell)
}

func asJSON[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // Only text, and JSON that was checked, come here.
	return text
}

func readNote(cell string) (json.RawMessage, error) { return asJSON(cell), nil }

func readWord(cell string) (json.RawMessage, error) { return readText(strings.ToLower(cell)) }

func readText(cell string) (json.RawMessage, error) { return unharmed(sheet.Text(cell)) }

func readID(cell string) (json.RawMessage, error) { return unharmed(sheet.ID(cell)) }

func unharmed(text string, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, errors.New(
			"is a number that a spreadsheet has rounded or formatted, like 1.23E+11 or 1,234; export that column as text")
	}
	return asJSON(text), nil
}

var masked = regexp.MustCompile(`^(whsec_)?(` + webhook.Mask + `|[*•]{4,}\w{0,4})$`)

func readSecret(cell string) (json.RawMessage, error) {
	if masked.MatchString(cell) {
		return nil, errors.New("is a mask; give the real one, or leave the cell empty to keep the stored one")
	}
	secret, _, err := sheet.Secret(cell)
	return asJSON(secret), err
}

func readJSON(cell string) (json.RawMessage, error) {
	if !json.Valid([]byte(cell)) {
		return nil, errors.New("is not valid JSON; a spreadsheet may have made its quotes typographic")
	}
	return json.RawMessage(cell), nil
}

var listSeparator = regexp.MustCompile(`[,;|\n]`)

// readList takes a JSON array, an array of PostgreSQL, or items between separators.
func readList(cell string) (json.RawMessage, error) {
	if strings.HasPrefix(cell, "[") {
		return readJSON(cell)
	}
	if strings.HasPrefix(cell, "{") && strings.HasSuffix(cell, "}") {
		cell = cell[1 : len(cell)-1]
	} else if strings.Trim(cell, ",;|\n ") == "" {
		return nil, errors.New("has only separators")
	}
	items := []string{}
	for _, item := range listSeparator.Split(cell, -1) {
		// A provider's type can have a space, as in Payment Completed. Dotted names are never one type.
		words := strings.Fields(strings.ReplaceAll(item, `"`, ""))
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(word, ".") }) {
			words = []string{strings.Join(words, " ")}
		}
		items = append(items, words...)
	}
	if refused, ok := errors.AsType[*apperr.Error](webhook.CheckTypedList(items, nil)); ok {
		return nil, errors.New(refused.Message) // The column is named by the caller.
	}
	return asJSON(items), nil
}

func readSchedule(cell string) (json.RawMessage, error) {
	if strings.HasPrefix(cell, "[") {
		return readJSON(cell)
	}
	return readList(strings.Join(strings.Fields(cell), ","))
}

// readHeaders takes a JSON object, or a line for each header.
func readHeaders(cell string) (json.RawMessage, error) {
	if strings.HasPrefix(cell, "{") {
		return readJSON(cell)
	}
	headers := webhook.Headers{}
	for _, line := range sheet.Lines(cell) {
		name, value, found := strings.Cut(line, ":")
		if _, twice := headers[strings.TrimSpace(name)]; !found || twice {
			return nil, errors.New("must be a JSON object, or have one line for each header, as in X-Api-Key: value")
		}
		headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return asJSON(headers), nil
}

var plainNumber = regexp.MustCompile(`^[\d.,' \pZ]+$`)

func readNumber(cell string) (json.RawMessage, error) {
	switch number, err := sheet.ParseAmount(cell, sheet.EitherMark); {
	case errors.Is(err, sheet.ErrAmbiguous):
		return nil, errors.New(
			"has a mark that can stand before decimals or between thousands; write it as 1500 or 1.5")
	case err != nil || !plainNumber.MatchString(cell):
		return nil, errors.New("must be a number, such as 20")
	default:
		return json.RawMessage(number.Decimal), nil
	}
}

// truths has the words in which spreadsheets and databases save true and false.
var truths = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "1": true, "verdadero": true, "verdadeiro": true, "sí": true,
	"si": true, "sim": true,
	"false": false, "f": false, "no": false, "n": false, "0": false, "falso": false, "não": false, "nao": false,
}

func readTruth(cell string) (json.RawMessage, error) {
	truth, known := truths[sheet.Fold(cell)]
	if !known {
		return nil, errors.New("must be true or false")
	}
	return asJSON(truth), nil
}
