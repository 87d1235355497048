package sheet

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"
)

var (
	roundedNumber   = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+\d+$`)
	formattedNumber = regexp.MustCompile(`^(\d+|\d{1,3}([.,\pZ]\d{3})+)[.,]0+$|^\d{1,3}([.,\pZ]\d{3})+$`)
	markedAsText    = regexp.MustCompile(`^(?:="([^"]*)"|'([^']*))$`)
)

// Text returns what a cell says, without the ="…" or the apostrophe with which exports keep it text.
func Text(cell string) (string, error) {
	if !utf8.ValidString(cell) {
		return "", fmt.Errorf("%.60q is not UTF-8; save the file as CSV UTF-8", cell)
	}
	if roundedNumber.MatchString(cell) {
		return "", fmt.Errorf("%s is a number that a spreadsheet has rounded; export that column as text", cell)
	}
	return markedAsText.ReplaceAllString(cell, "$1$2"), nil
}

// ID is Text for an id, which must also not have been given decimals or groups of thousands.
func ID(cell string) (string, error) {
	if err := CheckUnformatted(cell); err != nil {
		return "", err
	}
	return Text(cell)
}

// CheckUnformatted refuses a cell that looks like a whole number with decimals or groups of thousands.
func CheckUnformatted(cell string) error {
	if formattedNumber.MatchString(cell) {
		return fmt.Errorf("%s is an id that a spreadsheet has formatted as a number; export the ids as text", cell)
	}
	return nil
}

var (
	// A formula can also begin after a semicolon or tab, where a spreadsheet in another locale splits the line.
	formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@])`)
	numberOrDate = regexp.MustCompile(`^\d[\d.,/:eE+-]*$`)
	// A spreadsheet drops leading zeros, and writes twelve digits or more with an exponent.
	keptNumber = regexp.MustCompile(`^(0|[1-9]\d{0,10})(\.\d+)?$`)
)

// Write writes CSV. A cell that a spreadsheet would run as a formula, or would alter as a number, gets an apostrophe
// before it.
func Write(w io.Writer, rows [][]string) error {
	safe := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			safe[i] = append(safe[i], KeepText(cell))
		}
	}
	return csv.NewWriter(w).WriteAll(safe)
}

// KeepText returns a cell as Write writes it.
func KeepText(cell string) string {
	if bare := strings.TrimSpace(cell); numberOrDate.MatchString(bare) && !keptNumber.MatchString(bare) {
		cell = "'" + cell
	}
	// Most cells have no place at which a formula could begin, and the search is slow over a million rows.
	if !strings.ContainsAny(cell, ";\t\r\n") && strings.IndexAny(strings.TrimLeft(cell, " \f\""), "=+-@") != 0 {
		return cell
	}
	return formulaStart.ReplaceAllString(cell, "$1'$2")
}
