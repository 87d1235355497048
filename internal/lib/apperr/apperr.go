// Package apperr has the errors that callers can be shown. Each has a code, which a front turns into a status.
package apperr

import (
	"errors"
	"fmt"
)

// Code classifies an Error. Each front maps codes to its own statuses in one place.
type Code string

// The codes that callers can see.
const (
	CodeInvalid      Code = "invalid"
	CodeMalformed    Code = "malformed"
	CodeUnauthorized Code = "unauthorized"
	CodeForbidden    Code = "forbidden"
	CodeNotFound     Code = "not_found"
	CodeConflict     Code = "conflict"
	CodeGone         Code = "gone"
	CodeTooLarge     Code = "too_large"
	CodeRateLimited  Code = "rate_limited"
	CodeUnavailable  Code = "unavailable"
)

// Error is a failure whose message is safe to show to the caller.
type Error struct {
	Code    Code
	Field   string // the input at fault, if there is one
	Message string
	Next    string // with CodeGone, the cursor to go on from
	Cause   error  // for the log only
	// Phrase and Values are what the message was made from, so that a front can tell it in another language.
	// Without a phrase, the message is one.
	Phrase string
	Values []any
}

// Term is one of an Error's values that a front translates too, such as the kind of thing that was not found.
type Term string

func (e *Error) Error() string {
	text := e.Detail()
	if e.Cause != nil {
		text += ": " + e.Cause.Error()
	}
	return text
}

func (e *Error) Unwrap() error { return e.Cause }

// Detail is the text for the caller: the field and the message, without the cause.
func (e *Error) Detail() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Errorf returns an Error that names no field.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Phrase: format, Values: args}
}

// Invalid refuses the value of one field.
func Invalid(field, format string, args ...any) error {
	return &Error{Code: CodeInvalid, Field: field, Message: fmt.Sprintf(format, args...), Phrase: format, Values: args}
}

// At returns an error with a field's name, in place of any that it has.
func At(field string, err error) error {
	known, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	named := *known
	named.Field = field
	return &named
}

// Within places the field that err names inside parent, as in "events[2].type".
func Within(parent string, err error) error {
	known, ok := errors.AsType[*Error](err)
	if !ok || known.Field == "" {
		return err
	}
	return At(parent+"."+known.Field, err)
}

// CodeOf returns the code of err, or "" if it has none.
func CodeOf(err error) Code {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	}
	return ""
}
