package alert

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	// maxText is in bytes, and so is within Discord's 2,000 characters, the lowest limit of the chats, however counted.
	maxText = 2000
	// maxValue keeps one long reason or failure from crowding out the other problems. Any ordinary id fits.
	maxValue = 160
	// maxPassedKinds is how many kinds of the problems that have ended untold are named.
	maxPassedKinds = 5
)

// sharedText words the news about the live environment's problems.
func sharedText(speaker string, n news) string {
	var headline string
	switch {
	case n.occasion == allIsWell:
		headline = "all is well again."
	case n.occasion == problemsRemain:
		headline = "a reminder of " + count(len(n.older), "open problem") + "."
	case len(n.fresh) == 0:
		headline = count(len(n.older), "open problem") + "."
	case len(n.older) == 0:
		headline = count(len(n.fresh), "new problem") + "."
	default:
		headline = count(len(n.fresh), "new problem") + ", listed first, and " + count(len(n.older), "older one") + "."
	}
	return compose(speaker+": "+headline, n, "Run chasqui status with a live key for the whole list.")
}

// ownText words the news of a node that cannot use the database. Its all-clear says how many problems stand, so that
// nobody takes it for that of the whole installation.
func ownText(speaker string, n news, standing int) string {
	headline := "this node is in trouble, and can report no other problem meanwhile."
	switch {
	case n.occasion == allIsWell && standing == 0:
		headline = "this node works again, and all is well."
	case n.occasion == allIsWell:
		headline = "this node works again, and finds " + count(standing, "open problem") + "."
	}
	return compose(speaker+": "+headline, n, "The node's log has the cause.")
}

func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprint(number, " ", noun)
}

// compose lists as many problems as fit, and counts the rest.
func compose(headline string, n news, advice string) string {
	text, ending := headline, passedText(n.passed)
	problems := slices.Concat(serverFirst(n.fresh), serverFirst(n.older))
	if len(problems) > 0 {
		ending += "\n" + advice
	}
	more := func(number int) string { return fmt.Sprintf("\n… and %d more.", number) }
	room := maxText - len(ending) - len(more(len(problems)))
	advised := map[webhook.ProblemKind]bool{}
	for i, p := range problems {
		line := "\n• " + subjectOf(p) + sentence(p.Message)
		if !advised[p.Kind] {
			line += " " + sentence(p.Remedy)
		}
		if advised[p.Kind] = true; len(text)+len(line) > room {
			return text + more(len(problems)-i) + ending
		}
		text += line
	}
	return text + ending
}

// serverFirst keeps a problem of the server, which often causes the others, from being among those that do not fit.
func serverFirst(problems []webhook.OpenProblem) []webhook.OpenProblem {
	var ofServer, others []webhook.OpenProblem
	for _, p := range problems {
		if p.SubjectType == webhook.AboutServer {
			ofServer = append(ofServer, p)
		} else {
			others = append(others, p)
		}
	}
	return append(ofServer, others...)
}

func passedText(passed map[webhook.ProblemKind]int) string {
	if len(passed) == 0 {
		return ""
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(passed)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, passed[kind]))
	}
	if len(kinds) > maxPassedKinds {
		kinds = append(kinds[:maxPassedKinds], "and others")
	}
	return "\nSince the last message these began and have ended: " + strings.Join(kinds, ", ") + "."
}

func subjectOf(p webhook.OpenProblem) string {
	switch p.SubjectType {
	case webhook.AboutEndpoint, webhook.AboutSource:
		return fmt.Sprintf("Tenant %s, %s %s: ", defuse(p.Tenant), p.SubjectType, defuse(p.SubjectID))
	case webhook.AboutTenant:
		return fmt.Sprintf("Tenant %s: ", defuse(p.Tenant))
	case webhook.AboutServer:
	}
	return ""
}

// sentence defuses the values alone, since the phrase is a constant of this program.
func sentence(w webhook.Warning) string {
	w.Values = slices.Clone(w.Values)
	for i, value := range w.Values {
		w.Values[i] = defuse(fmt.Sprint(value))
	}
	return w.String()
}

// defuse makes others' text inert in every chat. The chats share no way to escape or quote, so each sign that could
// start a mention, a link or markup is replaced by one that looks like it.
func defuse(text string) string {
	if plainAmount.MatchString(text) {
		return text
	}
	var out strings.Builder
	runes := []rune(" " + text + "\x00") // The ends let every sign have two neighbours.
	for i := 1; i < len(runes)-1; i++ {
		if out.Len() >= maxValue {
			return out.String() + "…"
		}
		out.WriteRune(inert(runes[i-1], runes[i], runes[i+1]))
	}
	return out.String()
}

// plainAmount can be no link, and keeps its real point so that it can be copied into a refund.
var plainAmount = regexp.MustCompile(`^\d{1,20}\.\d{1,4} [A-Z]{3}$`)

// toFullWidth is the distance from a sign of ASCII to its wide form.
const toFullWidth = '！' - '!'

func inert(before, r, after rune) rune {
	switch {
	case !unicode.IsGraphic(r) || unicode.IsSpace(r): // A new line could pass for another problem.
		return ' '
	case strings.ContainsRune(".:", r) && after == ' ':
		return r
	case strings.ContainsRune(".。．｡", r): // Each of these can part the labels of a host name.
		return '․'
	case r == '_' && isAlphanumeric(before) && isAlphanumeric(after): // Inside a word it starts no italics.
		return r
	case r >= utf8.RuneSelf || isAlphanumeric(r) || strings.ContainsRune(`-,;'"()%=?`, r):
		return r
	}
	return r + toFullWidth
}

func isAlphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
