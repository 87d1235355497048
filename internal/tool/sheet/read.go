// Package sheet reads and writes CSV as spreadsheets save and open it.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxTitle is how many lines that are not empty can stand above the header.
const maxTitle = 50

// ErrNoHeader is wrapped by the error for a file in which no line names the columns.
var ErrNoHeader = errors.New("found no header")

// Column is the names that a column may have in the header.
type Column []string

func (c Column) String() string { return `"` + strings.Join(c, `" or "`) + `"` }

func (c Column) matches(cell string) bool {
	return slices.ContainsFunc(c, func(name string) bool { return cell != "" && Fold(name) == Fold(cell) })
}

// Fold spells a word so that letter case, padding and the choice of space, - or _ make no difference.
func Fold(word string) string {
	parts := strings.FieldsFunc(norm.NFC.String(word), func(r rune) bool {
		return isPadding(r) || r == '_' || r == '-'
	})
	return strings.ToLower(strings.Join(parts, "_"))
}

// Squeeze spells a word so that letter case and spaces make no difference.
func Squeeze(word string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(norm.NFC.String(word), isPadding), ""))
}

// isPadding includes the invisible marks that come along with pasted text.
func isPadding(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// Row is a row that is not empty. Its cells have no padding.
type Row struct {
	Line  int // on which it begins, from 1
	Cells []string
}

// Cell returns "" for a column that the row does not have, such as Absent.
func (r Row) Cell(index int) string {
	if index < 0 || index >= len(r.Cells) {
		return ""
	}
	return r.Cells[index]
}

// Filled counts the cells that are not empty.
func (r Row) Filled() (count int) {
	for _, cell := range r.Cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// Table is the rows of a file, around its header.
type Table struct {
	Title  []Row // what stands above the header
	Header Row
	Rows   []Row
}

// Absent is the index of a column that a table does not have.
const Absent = -1

// Index returns a column's place, or Absent. It is an error if several columns could be meant.
func (t Table) Index(column Column) (int, error) {
	first := slices.IndexFunc(t.Header.Cells, column.matches)
	if next := slices.IndexFunc(t.Header.Cells[first+1:], column.matches); next >= 0 {
		return Absent, fmt.Errorf(
			"line %d: both %q and %q could be the column %s; rename one, or name the column exactly",
			t.Header.Line, t.Header.Cells[first], t.Header.Cells[first+1+next], column)
	}
	return first, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Lines splits text at the line ends of any system.
func Lines(text string) []string { return strings.Split(lineEnds.Replace(text), "\n") }

// Read reads decoded text, whose header is the first line that has all the required columns.
// The header also shows which separator the file has.
func Read(text string, required ...Column) (Table, error) {
	lines := Lines(text)
	header, separator, err := findHeader(lines, required)
	if err != nil {
		return Table{}, err
	}
	table := Table{Header: header}
	for i, line := range lines[:header.Line-1] {
		if row := splitLine(line, i+1, separator); row.Filled() > 0 {
			table.Title = append(table.Title, row)
		}
	}
	table.Rows, err = readRows(strings.Join(lines[header.Line:], "\n"), header, separator)
	return table, err
}

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^"])"?[,;\s]*$`)

func findHeader(lines []string, required []Column) (header Row, separator rune, err error) {
	separators, seen := []rune{',', ';', '\t', '|'}, 0
	var closest Row
	fewestMissing := required
	for i := 0; i < len(lines) && seen <= maxTitle && header.Filled() < 2; i++ {
		if declared := separatorLine.FindStringSubmatch(lines[i]); declared != nil {
			separators = []rune(declared[1])
			continue
		}
		if strings.Trim(lines[i], string(separators)+` "`) == "" {
			continue
		}
		seen++
		for _, candidate := range separators {
			row := splitLine(lines[i], i+1, candidate)
			missing := slices.DeleteFunc(slices.Clone(required), func(c Column) bool {
				return slices.ContainsFunc(row.Cells, c.matches)
			})
			// A title of one word above the header can equal a column's name. So the search goes on past a line of one
			// cell, and prefers a line that has more.
			if len(missing) == 0 && row.Filled() > header.Filled() {
				header, separator = row, candidate
			}
			if len(missing) < len(fewestMissing) ||
				len(missing) == len(fewestMissing) && row.Filled() > closest.Filled() {
				closest, fewestMissing = row, missing
			}
		}
	}
	if header.Line == 0 {
		return header, 0, noHeader(closest, fewestMissing[0])
	}
	return header, separator, nil
}

func noHeader(closest Row, missing Column) error {
	cells := strings.Join(closest.Cells, ", ")
	switch {
	case closest.Line == 0:
		return fmt.Errorf("%w: the file is empty", ErrNoHeader)
	case !utf8.ValidString(cells):
		return fmt.Errorf("%w with the column %s, and line %d is not UTF-8 text; save the file as CSV UTF-8",
			ErrNoHeader, missing, closest.Line)
	}
	return fmt.Errorf("%w with the column %s; line %d has %.300q", ErrNoHeader, missing, closest.Line, cells)
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = !unicode.IsSpace(separator) // it would swallow the empty cells between tabs
	return reader
}

// splitLine forgives stray quotes, since a title need not be valid CSV.
func splitLine(line string, number int, separator rune) Row {
	reader := newReader(line, separator)
	reader.LazyQuotes = true
	cells, _ := reader.Read() // a line that cannot be read has no cells
	return newRow(number, cells)
}

func newRow(line int, cells []string) Row {
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, isPadding)
	}
	return Row{line, cells}
}

// readRows is strict about quotes, because one that is never closed would hide the rows after it.
func readRows(text string, header Row, separator rune) (rows []Row, err error) {
	for reader := newReader(text, separator); ; {
		cells, err := reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %w; put the cell in quotes, and double each quote inside it",
				header.Line+syntax.StartLine, syntax.Err)
		} else if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		row := newRow(header.Line+line, cells)
		if beyond := (Row{Cells: cells[min(len(cells), len(header.Cells)):]}); beyond.Filled() > 0 {
			return nil, fmt.Errorf(
				"line %d: it has %d cells, and the header on line %d has %d; a cell that holds %q must be in quotes",
				row.Line, len(cells), header.Line, len(header.Cells), separator)
		}
		// Exports that were joined into one file repeat their header.
		if row.Filled() > 0 && !slices.EqualFunc(row.Cells, header.Cells, strings.EqualFold) {
			rows = append(rows, row)
		}
	}
}
