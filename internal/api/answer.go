package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const (
	problemType = "application/problem+json"
	retryAfter  = "2" // seconds
)

// Problem is the body of every error, as in RFC 9457.
type Problem struct {
	Type   string `json:"type" doc:"Always about:blank; code tells errors apart."`
	Title  string `json:"title" doc:"The name of the HTTP status."`
	Status int    `json:"status" doc:"The HTTP status."`
	Code   string `json:"code" doc:"A word for programs, such as invalid, conflict or unavailable."`
	Detail string `json:"detail" doc:"What is wrong and what to do about it, for people."`
	Field  string `json:"field,omitzero" doc:"The input at fault."`
	Next   string `json:"next,omitzero" doc:"In a feed's 410, the cursor to go on from."`
}

// StatusOf returns the HTTP status of an error.
func StatusOf(err error) int {
	switch webhook.CodeOf(err) {
	case webhook.CodeMalformed:
		return http.StatusBadRequest
	case webhook.CodeInvalid:
		return http.StatusUnprocessableEntity
	case webhook.CodeUnauthorized:
		return http.StatusUnauthorized
	case webhook.CodeForbidden:
		return http.StatusForbidden
	case webhook.CodeNotFound:
		return http.StatusNotFound
	case webhook.CodeConflict:
		return http.StatusConflict
	case webhook.CodeGone:
		return http.StatusGone
	case webhook.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case webhook.CodeUnavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

func newProblem(status int, code webhook.Code, detail string) Problem {
	return Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: string(code), Detail: detail}
}

func (a *api) writeProblem(w http.ResponseWriter, r *http.Request, err error) {
	known, ok := errors.AsType[*webhook.Error](err)
	if !ok {
		a.Log.Error("a request failed", "route", r.Pattern, "error", err)
		known = &webhook.Error{Code: "internal", Message: "something went wrong in the server; its log has the cause"}
	}
	problem := newProblem(StatusOf(err), known.Code, known.Detail())
	problem.Field, problem.Next = known.Field, known.Next
	switch known.Code {
	case webhook.CodeUnavailable:
		w.Header().Set("Retry-After", retryAfter)
	case webhook.CodeUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	problem.write(w)
}

func (p Problem) write(w http.ResponseWriter) {
	body, _ := encode(p) // strings and a number always encode
	write(w, p.Status, problemType, body)
}

func writeAnswer[T any](w http.ResponseWriter, status int, answer T) error {
	if status == http.StatusNoContent {
		w.WriteHeader(status)
		return nil
	}
	body, err := encode(answer)
	if err == nil {
		write(w, status, "application/json", body)
	}
	return err
}

func encode(answer any) ([]byte, error) {
	var body bytes.Buffer
	if feed, ok := answer.(webhook.Feed); ok { // an encoder would reformat the webhooks' bodies
		body.WriteString(`{"data":[`)
		for i, event := range feed.Data {
			if i > 0 {
				body.WriteByte(',')
			}
			body.Write(event)
		}
		fmt.Fprintf(&body, `],"next":%q,"more":%t}`+"\n", feed.Next, feed.More)
		return body.Bytes(), nil
	}
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(answer)
	return body.Bytes(), err
}

func write(w http.ResponseWriter, status int, contentType string, body []byte) {
	header := w.Header()
	header["Content-Type"] = []string{contentType}
	header["Cache-Control"] = []string{"no-store"}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller that has gone away can be told nothing
}
