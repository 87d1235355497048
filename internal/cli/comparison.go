package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/money"
	"github.com/chasqui-hooks/chasqui/internal/tool/sheet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// comparisonFlags say how a command that compares the merchant's file reads its states and amounts.
type comparisonFlags struct {
	File         string              `required:"" placeholder:"FILE" help:"Your orders, as CSV with a header; - for standard input."`
	StateColumn  string              `placeholder:"NAME" help:"The column with your states, to compare them."`
	Map          []string            `placeholder:"WORD=STATE" help:"What your words for states mean, such as PAGADO=paid."`
	AmountColumn string              `placeholder:"NAME" help:"The column with your amounts, before any refund, to compare them."`
	AmountUnits  webhook.AmountUnits `default:"major" enum:"major,minor" placeholder:"UNITS" help:"major (12.50) or minor (1250)."`
	DecimalMark  *string             `enum:"point,comma" placeholder:"MARK" help:"point or comma. Needed only for an amount such as 1.234."`
	CSV          bool                `help:"Print CSV, for a spreadsheet."`
}

var errCSVAndJSON = errors.New("choose either --csv or --json")

func (f *comparisonFlags) check() error {
	switch {
	case len(f.Map) > 0 && f.StateColumn == "":
		return errors.New("--map needs --state-column")
	case f.DecimalMark != nil && f.AmountColumn == "":
		return errors.New("--decimal-mark needs --amount-column")
	}
	return nil
}

// failureCode keeps the code 1 for a finished comparison, so that a script can tell a difference from an outage.
func (f *comparisonFlags) failureCode() int { return exitUnfinished }

// amountOf reads a cell. An empty one gives the zero Amount.
func (f *comparisonFlags) amountOf(cell string) (sheet.Amount, error) {
	if cell == "" {
		return sheet.Amount{}, nil
	}
	marks := map[string]sheet.DecimalMark{"point": sheet.Point, "comma": sheet.Comma}
	amount, err := sheet.ParseAmount(cell, marks[webhook.ZeroIfNull(f.DecimalMark)])
	switch {
	case errors.Is(err, sheet.ErrAmbiguous):
		return amount, fmt.Errorf("the amount %.60q is ambiguous: %w; add --decimal-mark point or --decimal-mark comma",
			cell, err)
	case err != nil:
		return amount, fmt.Errorf("the amount %.60q cannot be read: %w", cell, err)
	case f.AmountUnits == webhook.MinorUnits && strings.Contains(amount.Decimal, "."):
		return amount, fmt.Errorf("the amount %.60q has decimals, which --amount-units minor rules out", cell)
	}
	return amount, nil
}

// minorUnits converts an amount of the file exactly.
func (f *comparisonFlags) minorUnits(amount sheet.Amount, currency string) (int64, error) {
	places, _ := money.Decimals(currency)
	return money.Shift(amount.Decimal, onlyIf(f.AmountUnits == webhook.MajorUnits, places))
}

// readRows calls read with the cells of each row: first that of the key, and then those of the other columns, of which
// one without a name is empty. It checks the whole file, so that a fault on its last line costs no request.
func readRows(input []byte, key string, others []string, read func(line int, cells []string) error) error {
	file, err := readPaymentFile(input, sheet.Column{key}, others...)
	if err != nil {
		return err
	}
	at, err := file.indexes(append([]string{key}, others...)...)
	if err != nil {
		return err
	}
	if len(file.Rows) == 0 {
		return fmt.Errorf("the file has no rows below its header on line %d", file.Header.Line)
	}
	var faults badLines
	// Each distinct fault is reported once. Otherwise one unknown word for a state would fill the list of faults, and
	// hide the other unknown words until the next run.
	named := map[string]bool{}
	for _, row := range file.Rows {
		cells := make([]string, len(at))
		for i, index := range at {
			cells[i] = row.Cell(index)
		}
		if err := read(row.Line, cells); err != nil && !faults.full() && !named[err.Error()] {
			named[err.Error()] = true
			faults.add(row.Line, err)
		}
	}
	return faults.err()
}

// tally counts the results that every comparison has.
type tally struct {
	Agree   int `json:"agree"`
	Differ  int `json:"differ"`
	Unknown int `json:"unknown"`
}

func (t *tally) count(result verdict) {
	t.Agree += onlyIf(result == rowAgrees, 1)
	t.Differ += onlyIf(result == rowDiffers, 1)
	t.Unknown += onlyIf(result == rowUnknown, 1)
}

func (t *tally) inWords() string {
	return fmt.Sprintf("%d agreeing, %d different, %d unknown", t.Agree, t.Differ, t.Unknown)
}

// stateWords are a merchant's words for states.
type stateWords[State ~string] struct {
	entries []string // each as WORD=state
	states  []State  // that a word can mean
}

func (words stateWords[State]) split(entry string) (word string, state State) {
	i := strings.LastIndex(entry, "=")
	return sheet.Fold(entry[:max(i, 0)]), State(sheet.Fold(entry[i+1:]))
}

func (words stateWords[State]) check() error {
	for _, entry := range words.entries {
		word, state := words.split(entry)
		if !strings.Contains(entry, "=") || !slices.Contains(words.states, state) {
			return fmt.Errorf("--map: %q must be your word, = and a state, as in PAGADO=paid; the states are %s",
				entry, words.names())
		}
		if first, _ := words.stateOf(word); first != state {
			return fmt.Errorf("--map: %q gives a second meaning to a word that means %s", entry, first)
		}
	}
	return nil
}

func (words stateWords[State]) stateOf(cell string) (State, error) {
	folded := sheet.Fold(cell)
	for _, entry := range words.entries {
		if word, state := words.split(entry); word == folded {
			return state, nil
		}
	}
	if state := State(folded); slices.Contains(words.states, state) {
		return state, nil
	}
	if _, err := sheet.Text(cell); err != nil {
		return "", err
	}
	return "", fmt.Errorf("the state %.60q has no meaning yet; add --map %.70q, where STATE is one of %s", cell,
		cell+"=STATE", words.names())
}

func (words stateWords[State]) names() string {
	names := make([]string, len(words.states))
	for i, state := range words.states {
		names[i] = string(state)
	}
	return strings.Join(names, ", ")
}
