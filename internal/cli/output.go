package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chasqui-hooks/chasqui/internal/lib/terminal"
)

type jsonFlag struct {
	JSON bool `shared:"" help:"Print JSON, for scripts."`
}

func (f jsonFlag) printer(streams Streams) printer { return printer{streams, f.JSON} }

// printer is how commands write. Results go to standard output and remarks to standard error,
// and nothing in either can act on a terminal.
type printer struct {
	Streams
	json bool
}

// results is a list, which JSON has as one line for each item.
type results[T any] []T

func listOf[T any](items []T) results[T] { return items }

func (r results[T]) writeLines(w io.Writer) error {
	for _, item := range r {
		if err := writeJSON(w, item); err != nil {
			return err
		}
	}
	return nil
}

// show prints a result or a list of results: as lines of JSON, or as describe writes it for people.
func (p printer) show(result any, describe func(*text)) error {
	if list, isList := result.(interface{ writeLines(io.Writer) error }); isList && p.json {
		return list.writeLines(p.Out)
	}
	if p.json {
		return writeJSON(p.Out, result)
	}
	t := &text{tabwriter.NewWriter(p.Out, 0, 0, 2, ' ', 0)}
	describe(t)
	return t.columns.Flush()
}

// say prints a result that for people is one sentence.
func (p printer) say(result any, format string, args ...any) error {
	return p.show(result, func(t *text) { t.line(format, args...) })
}

func (p printer) remark(format string, args ...any) {
	fmt.Fprintln(p.Err, terminal.Safe(fmt.Sprintf(format, args...)))
}

const progressGap = time.Second

// progress returns a function that prints a remark at most once a second. It prints nothing in the first second, so a
// quick command stays quiet.
func (p printer) progress() func(format string, args ...any) {
	last := time.Now()
	return func(format string, args ...any) {
		if time.Since(last) >= progressGap {
			last = time.Now()
			p.remark(format, args...)
		}
	}
}

// writeJSON writes a value as one line of JSON. It also escapes the characters that JSON allows raw but that can act on
// a terminal. Those can occur only inside strings, so the value stays the same.
func writeJSON(w io.Writer, value any) error {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r >= unicode.MaxASCII && terminal.Safe(string(r)) != string(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := safe.WriteTo(w)
	return err
}

// text is output for people. Rows that follow each other are aligned in columns.
type text struct{ columns *tabwriter.Writer }

func (t *text) line(format string, args ...any) { t.row(fmt.Sprintf(format, args...)) }

func (t *text) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = terminal.Safe(cell)
	}
	fmt.Fprintln(t.columns, strings.TrimRight(strings.Join(safe, "\t"), "\t"))
}

// field writes a label and its value, unless that is empty.
func (t *text) field(label, value string) {
	if value != "" {
		t.row(label, value)
	}
}

// table says how a list of items is written.
type table[T any] struct {
	header []string
	cells  func(T) []string
	empty  string // said in place of a table without rows
}

func (tb table[T]) write(t *text, items []T) {
	if len(items) == 0 {
		t.line("%s", tb.empty)
		return
	}
	(&longTable[T]{table: tb}).write(t, items)
}

// longTable writes a table in parts, and remembers only the widths of its columns. A column never narrows, and widens
// only from the part on that has a wider cell.
type longTable[T any] struct {
	table[T]
	widths []int // nil until the header has been written
}

func (tb *longTable[T]) write(t *text, items []T) {
	if len(items) > 0 && tb.widths == nil {
		tb.row(t, slices.Clone(tb.header))
	}
	for _, item := range items {
		cells := tb.cells(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(cell, "-")
		}
		tb.row(t, cells)
	}
}

func (tb *longTable[T]) row(t *text, cells []string) {
	tb.widths = append(tb.widths, make([]int, max(len(cells)-len(tb.widths), 0))...)
	for i, cell := range cells[:len(cells)-1] {
		width := utf8.RuneCountInString(terminal.Safe(cell))
		tb.widths[i] = max(tb.widths[i], width)
		cells[i] += strings.Repeat(" ", tb.widths[i]-width)
	}
	t.row(cells...)
}
