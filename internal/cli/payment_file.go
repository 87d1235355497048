package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// paymentFile is a table with a payment in each row.
type paymentFile struct {
	sheet.Table
	idIndex int
}

// readPaymentFile reads a table that has the column of ids, and each of the others that is not "".
func readPaymentFile(input []byte, ids sheet.Column, others ...string) (file paymentFile, err error) {
	required := []sheet.Column{ids}
	for _, name := range others {
		if name != "" {
			required = append(required, sheet.Column{name})
		}
	}
	if file.Table, err = sheet.Read(string(input), required...); err != nil {
		return file, err
	}
	if file.idIndex, err = file.Index(ids); err != nil {
		return file, err
	}
	// Sorting a sheet can move its header down among the payments. The rows above it would then be taken for a title,
	// and silently left out.
	for _, row := range file.Title {
		id, err := paymentIDIn(row.Cell(file.idIndex))
		if err == nil && strings.ContainsFunc(id, unicode.IsDigit) && row.Filled() >= file.Header.Filled() {
			return file, fmt.Errorf(
				"line %d looks like a payment, and stands above the header on line %d; move or delete it", row.Line,
				file.Header.Line)
		}
	}
	return file, nil
}

// indexes returns the positions of the columns with these names. The name "" gives sheet.Absent.
func (f paymentFile) indexes(names ...string) (indexes []int, err error) {
	for _, name := range names {
		index, ambiguous := f.Index(onlyIf(name != "", sheet.Column{name}))
		indexes, err = append(indexes, index), cmp.Or(err, ambiguous)
	}
	return indexes, err
}

var totalsLabel = regexp.MustCompile(`^(?i)(grand |sub)?(total(s|es)?|totais|sum|suma|soma):?$`)

func refuseTotals(id string) error {
	if totalsLabel.MatchString(id) {
		return fmt.Errorf("%q begins a row of totals, and is no id; delete the row", id)
	}
	return nil
}

// paymentIDIn returns the payment's id in a cell. It refuses an id that a spreadsheet has altered, and the label of a
// row of totals, since a watch on either would be looked up in vain for 30 days.
func paymentIDIn(cell string) (string, error) {
	id, err := sheet.ID(cell)
	if err := cmp.Or(err, refuseTotals(id)); err != nil {
		return "", err
	}
	foreign := func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune(",;\"'`", r)
	}
	if strings.ContainsFunc(id, foreign) {
		return "", fmt.Errorf("%.60q is not an id alone; remove the spaces, quotes and other text%s", id,
			onlyIf(strings.ContainsAny(id, ",;\t"),
				", or if the file has other columns, give it a header and --id-column"))
	}
	return id, webhook.CheckPaymentID("id", id)
}
