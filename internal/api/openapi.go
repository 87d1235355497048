package api

import (
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/chasqui-hooks/chasqui/internal/version"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// describe writes the OpenAPI description of the routes from their types.
func describe(routes []route) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[webhook.Time](), reflect.TypeFor[time.Time]())
	schemas.RegisterTypeAlias(reflect.TypeFor[*webhook.Time](), reflect.TypeFor[*time.Time]())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info:    &huma.Info{Title: "Chasqui", Version: version.Number(), Description: "A webhook server for payments."},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer"}},
		},
		Webhooks: map[string]*huma.PathItem{"event": {Post: &huma.Operation{
			Summary:     "An event, signed by Standard Webhooks",
			RequestBody: &huma.RequestBody{Required: true, Content: content("application/json", schemaOf(schemas, reflect.TypeFor[webhook.Envelope]()))},
			Responses:   map[string]*huma.Response{"2XX": {Description: "The event is stored."}},
		}}},
	}
	for _, r := range routes {
		document.AddOperation(r.describe(schemas))
	}
	// An answer can gain fields, so a client must not be generated to refuse them.
	for _, schema := range schemas.Map() {
		schema.AdditionalProperties = nil
	}
	return document
}

func (r route) describe(schemas huma.Registry) *huma.Operation {
	method, path, _ := strings.Cut(r.pattern, " ")
	success := &huma.Response{Description: http.StatusText(r.status)}
	operation := &huma.Operation{
		Method: method, Path: path, OperationID: r.id, Summary: r.summary,
		Responses: map[string]*huma.Response{
			strconv.Itoa(r.status): success,
			"default":              {Description: "An error", Content: content(problemType, schemaOf(schemas, reflect.TypeFor[Problem]()))},
		},
	}
	if !r.public {
		operation.Security = []map[string][]string{{"key": {}}}
	}
	for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
		operation.Parameters = append(operation.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	for _, field := range queryFields(r.query) {
		operation.Parameters = append(operation.Parameters, &huma.Param{Name: field.Tag.Get("query"), In: "query", Schema: huma.SchemaFromField(schemas, field, "")})
	}
	if r.answer != reflect.TypeFor[none]() {
		success.Content = content("application/json", schemaOf(schemas, r.answer))
	}
	if r.body != reflect.TypeFor[none]() {
		operation.RequestBody = &huma.RequestBody{Content: content("application/json", schemaOf(schemas, r.body))}
		if method == http.MethodPatch {
			schemas.Schema(r.body, false, "").Required = nil
		}
	}
	if r.id == "publishEvent" {
		operation.Responses["200"] = &huma.Response{Description: "It was published before", Content: success.Content}
	}
	return operation
}

func schemaOf(schemas huma.Registry, t reflect.Type) *huma.Schema { return schemas.Schema(t, true, "") }

func content(mediaType string, schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: schema}}
}
