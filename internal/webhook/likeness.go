package webhook

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// shortestMistyped is the length below which words that differ in a letter are usually both meant, as in shop-a and
// shop-b.
const shortestMistyped = 4

// LooksMistyped reports whether one of two different names is probably a slip for the other: they differ only in
// letter case, in punctuation, or in one letter of a word. Digits that differ are never a slip, since merchant-41 and
// merchant-42 are two merchants.
func LooksMistyped(a, b string) bool {
	if a == b || len(a) > len(b)+shortestMistyped || len(b) > len(a)+shortestMistyped {
		return false
	}
	first, second := wordsOf(a), wordsOf(b)
	if slices.Equal(numbersOf(a), numbersOf(b)) && strings.Join(first, "") == strings.Join(second, "") {
		return true
	}
	if len(first) != len(second) {
		return false
	}
	slips := 0
	for i := range first {
		if first[i] == second[i] {
			continue
		}
		if slips++; !isSlip(first[i], second[i]) {
			return false
		}
	}
	return slips == 1
}

// Lookalikes finds the slips for a name among many others. Calling LooksMistyped for each pair would take seconds with
// thousands of tenants, so it first rules out the names whose numbers or letters differ too much.
type Lookalikes struct {
	count     int
	byNumbers map[string][]candidateName
}

type candidateName struct {
	name    string
	letters uint32
	place   int
}

// Add puts a name at the next place, which counts from 0.
func (l *Lookalikes) Add(name string) {
	if l.byNumbers == nil {
		l.byNumbers = map[string][]candidateName{}
	}
	numbers := strings.Join(numbersOf(name), " ")
	l.byNumbers[numbers] = append(l.byNumbers[numbers], candidateName{name, lettersOf(name), l.count})
	l.count++
}

// Of returns the places of the names that look like a slip for one.
func (l *Lookalikes) Of(name string) (places []int) {
	letters := lettersOf(name)
	for _, c := range l.byNumbers[strings.Join(numbersOf(name), " ")] {
		// A slip can take one letter out of the set and put another in.
		if bits.OnesCount32(c.letters^letters) <= 2 && LooksMistyped(c.name, name) {
			places = append(places, c.place)
		}
	}
	return places
}

// lettersOf returns the set of a name's letters from a to z, in either case. As for isSlip, a y is an i.
func lettersOf(name string) (set uint32) {
	for _, r := range strings.ReplaceAll(strings.ToLower(name), "y", "i") {
		if r >= 'a' && r <= 'z' {
			set |= 1 << (r - 'a')
		}
	}
	return set
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func numbersOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsDigit(r) })
}

// isSlip reports whether two words differ by a letter that was added, left out or replaced, or by two that were swapped.
func isSlip(a, b string) bool {
	if max(len(a), len(b)) < shortestMistyped || !slices.Equal(numbersOf(a), numbersOf(b)) {
		return false
	}
	for i := 1; len(a) == len(b) && i < len(a); i++ {
		if a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return true
		}
	}
	// An i and a y count as one letter, since a word that is spelt by ear is otherwise two slips away.
	return levenshtein.ComputeDistance(strings.ReplaceAll(a, "y", "i"), strings.ReplaceAll(b, "y", "i")) <= 1
}

// MistypedEntry returns the entry of an endpoint's event_types that was probably meant to match a type, or "".
func MistypedEntry(entries []string, eventType string) string {
	for _, entry := range entries {
		// Several types in one entry are a slip too.
		for part := range strings.FieldsFuncSeq(entry, func(r rune) bool { return r == ' ' || r == ',' }) {
			if MatchesType([]string{part}, eventType) && part != entry ||
				LooksMistyped(part, NearestType(part, []string{eventType})) {
				return entry
			}
		}
	}
	return ""
}

// TakesOnlyReconciled reports whether an endpoint with these event_types depends on lookups for all its news of payments.
func TakesOnlyReconciled(entries []string) bool {
	return slices.ContainsFunc(entries, IsReconciled) &&
		!slices.ContainsFunc(entries, func(entry string) bool { return !reservedType(entry) })
}
