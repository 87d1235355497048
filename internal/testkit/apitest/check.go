package apitest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	jsonType = "application/json"
	anyType  = "*/*"
)

// Exchange is a request and its answer, with both bodies read.
type Exchange struct {
	Request     *http.Request
	RequestBody []byte
	Streamed    bool // the request's body could not be read again, and is not checked
	Answer      *http.Response
	AnswerBody  []byte
}

// Match returns the operation that a request is for, or nil.
func (d *Description) Match(r *http.Request) *Operation {
	// ServeMux matches no wildcard to a segment that is only an escaped slash, although the API does.
	address := &url.URL{Path: strings.ReplaceAll(r.URL.EscapedPath(), "%2F", "_")}
	_, pattern := d.routes.Handler(&http.Request{Method: r.Method, URL: address})
	return d.byPattern[pattern]
}

// Check returns what the description does not allow in an exchange. The request is checked only if
// the server took it, since tests send bad ones on purpose.
func (d *Description) Check(e Exchange) error {
	o, class := d.Match(e.Request), e.Answer.StatusCode/100
	switch {
	case o == nil && class == 2 && strings.HasPrefix(e.Request.URL.Path, "/v1/"):
		return errors.New("the route is not described")
	case o == nil, class == 3: // the router redirects a path that is not clean
		return nil
	case class == 2:
		return errors.Join(d.checkQuery(o, e.Request), d.checkRequestBody(o, e), d.checkAnswer(o, e))
	}
	return d.checkAnswer(o, e)
}

func (d *Description) checkQuery(o *Operation, r *http.Request) error {
	if strings.HasPrefix(o.Path, "/in/") { // the query is the provider's own
		return nil
	}
	for name, values := range r.URL.Query() {
		i := slices.IndexFunc(o.Parameters, func(p Parameter) bool { return p.In == "query" && p.Name == name })
		if i < 0 {
			return fmt.Errorf("the parameter %s is not described", name)
		}
		if values[0] == "" {
			continue
		}
		text := []byte(values[0])
		if string(o.Parameters[i].Schema.Type) == `"string"` {
			text, _ = json.Marshal(values[0]) // a string always encodes
		}
		if err := d.validate(d.requests, fmt.Sprintf("%s/parameters/%d/schema", o.pointer, i), text); err != nil {
			return fmt.Errorf("the parameter %s: %w", name, err)
		}
	}
	return nil
}

func (d *Description) checkRequestBody(o *Operation, e Exchange) error {
	body := bytes.TrimPrefix(e.RequestBody, []byte("\uFEFF"))
	switch {
	case e.Streamed, o.RequestBody == nil, o.RequestBody.Content[anyType].Schema != nil:
		return nil
	case len(body) == 0 && o.RequestBody.Required:
		return errors.New("the request was taken without the body that is described as required")
	case len(body) == 0:
		return nil
	}
	if err := d.validate(d.requests, o.pointer+"/requestBody"+schemaOf(jsonType), body); err != nil {
		return fmt.Errorf("the request: %w", err)
	}
	return nil
}

func (d *Description) checkAnswer(o *Operation, e Exchange) error {
	status := strconv.Itoa(e.Answer.StatusCode)
	candidates := []string{status, status[:1] + "XX"}
	if e.Answer.StatusCode >= http.StatusInternalServerError {
		candidates = append(candidates, "default")
	}
	i := slices.IndexFunc(candidates, func(key string) bool { _, described := o.Responses[key]; return described })
	if i < 0 {
		return fmt.Errorf("the status %s is not described", status)
	}
	content := o.Responses[candidates[i]].Content
	mediaType, _, _ := mime.ParseMediaType(e.Answer.Header.Get("Content-Type"))
	switch {
	case e.Request.Method == http.MethodHead, len(content) == 0 && len(e.AnswerBody) == 0:
		return nil
	case content[mediaType].Schema == nil:
		return fmt.Errorf("an answer %s of the type %q is not described", status, mediaType)
	case mediaType == "application/octet-stream":
		return nil
	}
	if err := d.validate(d.answers, o.pointer+"/responses/"+candidates[i]+schemaOf(mediaType),
		e.AnswerBody); err != nil {
		return fmt.Errorf("the answer %s: %w", status, err)
	}
	return nil
}

// CheckWebhook returns what the description does not allow in a webhook that carries a whole event.
func (d *Description) CheckWebhook(header http.Header, body []byte) error {
	o := d.Webhooks["event"]["post"]
	for _, p := range o.Parameters {
		if p.Required && header.Get(p.Name) == "" {
			return fmt.Errorf("the header %s is missing", p.Name)
		}
	}
	if mediaType := header.Get("Content-Type"); o.RequestBody.Content[mediaType].Schema == nil {
		return fmt.Errorf("the type %q is not described", mediaType)
	}
	return d.validate(d.answers, o.pointer+"/requestBody"+schemaOf(jsonType), body)
}

func schemaOf(mediaType string) string { return "/content/" + escape(mediaType) + "/schema" }

func (d *Description) validate(compiler *jsonschema.Compiler, pointer string, text []byte) error {
	schema, err := d.validator(compiler, pointer)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		// An event's data can be as deep as the decoder allows, and its envelope is deeper still.
		if strings.Contains(err.Error(), "exceeded max depth") {
			return nil
		}
		return err
	}
	return schema.Validate(value)
}
