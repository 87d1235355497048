package outbound

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	finalStatusLine = regexp.MustCompile(`^HTTP/1\.[01] ([2-5]\d\d)\s`)
	tlsAlert        = regexp.MustCompile(`^\x15\x03`)
	http2Frame      = regexp.MustCompile(`(?s)^\x00\x00.[\x04\x07]\x00{5}`) // SETTINGS or GOAWAY
)

// untidyHeaders match net/http's errors for headers that leave no doubt about the status before them.
var untidyHeaders = regexp.MustCompile(`^(malformed MIME header|unsupported transfer encoding|` +
	`too many transfer encodings|bad Content-Length|invalid empty Content-Length|bad trailer key)`)

// StatusDespite returns the status of an answer that net/http refused only for its untidy headers, or 0.
// The connection is closed by then, so the headers cannot confuse a later answer.
func StatusDespite(err error) int {
	answer, ok := errors.AsType[*AnswerError](err)
	if !ok || is[*TokenError](err) || !untidyHeaders.MatchString(err.Error()) {
		return 0
	}
	line := finalStatusLine.FindStringSubmatch(answer.Opening)
	if line == nil {
		return 0
	}
	status, _ := strconv.Atoi(line[1])
	return status
}

// otherProtocol says what a server speaks in place of HTTP/1.1, if its first bytes show that.
func otherProtocol(err error) string {
	answer, ok := errors.AsType[*AnswerError](err)
	switch {
	case ok && tlsAlert.MatchString(answer.Opening):
		return "that port speaks TLS; the URL must begin with https"
	case ok && http2Frame.MatchString(answer.Opening):
		return onlyHTTP2
	}
	return ""
}

// httpProblem says why net/http refused an answer.
func httpProblem(err error) string {
	switch text := err.Error(); {
	case errors.Is(err, errHugeHeaders):
		return errHugeHeaders.Error()
	case strings.Contains(text, "multiple Content-Length"):
		return "the answer had Content-Length headers that disagree"
	case untidyHeaders.MatchString(text):
		return "the answer had a malformed header, Content-Length or Transfer-Encoding"
	}
	return "the answer was not valid HTTP"
}
