package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const problemType = "application/problem+json"

// Problem is the body of every error, as in RFC 9457.
type Problem struct {
	Type   string `json:"type" doc:"Always about:blank; code tells errors apart."`
	Title  string `json:"title" doc:"The name of the HTTP status."`
	Status int    `json:"status" doc:"The HTTP status."`
	Code   string `json:"code" doc:"A word for programs, such as invalid, conflict or unavailable."`
	Detail string `json:"detail" doc:"What is wrong and what to do about it, for people."`
	Field  string `json:"field,omitzero" doc:"The input at fault."`
	Next   string `json:"next,omitzero" doc:"In a feed's 410, and in the 500 for a damaged event, the cursor to go on from."`
}

// StatusOf returns the HTTP status of an error.
func StatusOf(err error) int {
	switch apperr.CodeOf(err) {
	case apperr.CodeMalformed:
		return http.StatusBadRequest
	case apperr.CodeInvalid:
		return http.StatusUnprocessableEntity
	case apperr.CodeUnauthorized:
		return http.StatusUnauthorized
	case apperr.CodeForbidden:
		return http.StatusForbidden
	case apperr.CodeNotFound:
		return http.StatusNotFound
	case apperr.CodeConflict:
		return http.StatusConflict
	case apperr.CodeGone:
		return http.StatusGone
	case apperr.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case apperr.CodeRateLimited:
		return http.StatusTooManyRequests
	case apperr.CodeUnavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// SetRetryAfter says how many seconds to wait, if the status is one after which to try again.
func SetRetryAfter(w http.ResponseWriter, status int) {
	switch status {
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "2")
	}
}

func newProblem(status int, code apperr.Code, detail string) Problem {
	return Problem{
		Type: "about:blank", Title: http.StatusText(status), Status: status, Code: string(code), Detail: detail,
	}
}

func (a *api) writeProblem(w http.ResponseWriter, r *http.Request, err error) {
	known, ok := errors.AsType[*apperr.Error](err)
	if !ok {
		a.Log.Error("a request failed", "route", r.Pattern, "error", err)
		known = &apperr.Error{Code: "internal", Message: "something went wrong in the server; its log has the cause"}
		if damage, named := errors.AsType[*webhook.Damage](err); named {
			known.Message, known.Next = damage.Message, damage.Next
		}
	}
	problem := newProblem(StatusOf(err), known.Code, known.Detail())
	problem.Field, problem.Next = known.Field, known.Next
	SetRetryAfter(w, problem.Status)
	if known.Code == apperr.CodeUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	problem.write(w)
}

func (p Problem) write(w http.ResponseWriter) {
	body, _ := encode(p) // strings and a number always encode
	setHeaders(w, problemType)
	send(w, p.Status, body)
}

func writeAnswer[T any](w http.ResponseWriter, reply *Reply, status int, answer T) error {
	if status == http.StatusNoContent {
		w.WriteHeader(status)
		return nil
	}
	if raw, isRaw := any(answer).(rawBody); isRaw {
		setHeaders(w, rawType)
		reply.Send(w, status, raw)
		return nil
	}
	body, err := encode(answer)
	if err == nil {
		setHeaders(w, jsonType)
		reply.Send(w, status, body...)
	}
	return err
}

// webhookBody is described as an envelope, and written as it is stored.
type webhookBody struct {
	webhook.Envelope
	stored []byte
}

// rawBody is an answer that need not be JSON. Whatever its sender called it, it goes as rawType, which no browser runs.
type rawBody []byte

const rawType = "application/octet-stream"

// encode returns an answer in parts, so that what is JSON already is neither copied nor reformatted.
func encode(answer any) ([][]byte, error) {
	switch answer := answer.(type) {
	case json.RawMessage:
		return [][]byte{answer, []byte("\n")}, nil
	case webhookBody:
		return [][]byte{answer.stored}, nil
	case webhook.Feed:
		body, comma := [][]byte{[]byte(`{"data":[`)}, []byte(",")
		for i, event := range answer.Data {
			if i > 0 {
				body = append(body, comma)
			}
			body = append(body, event)
		}
		end := fmt.Appendf(nil, `],"next":%q,"more":%t`, answer.Next, answer.More)
		if len(answer.Cursors) > 0 { // A cursor has only letters and digits.
			end = fmt.Appendf(end, `,"cursors":["%s"]`, strings.Join(answer.Cursors, `","`))
		}
		return append(body, append(end, "}\n"...)), nil
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(answer)
	return [][]byte{body.Bytes()}, err
}

func setHeaders(w http.ResponseWriter, contentType string) {
	header := w.Header()
	header["Content-Type"] = []string{contentType}
	header["Cache-Control"] = []string{"no-store"}
}
