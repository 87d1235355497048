package api

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/chasqui-hooks/chasqui/internal/lib/jsonfield"
	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const schemaPrefix = "#/components/schemas/"

// usage is where a type appears. One struct has a different schema in each, since the encoder and
// the decoder treat absence and null differently. The value ends the name of a type's further schemas.
type usage string

const (
	inAnswer  usage = "Answer"
	inRequest usage = "Input"
	inPatch   usage = "Patch"
)

type typeUsage struct {
	t     reflect.Type
	usage usage
}

// schemaSet derives the named schemas of the description from Go types.
type schemaSet struct {
	huma.Registry
	names map[typeUsage]string
	// providers puts the lists of providers in place of the ${variables} in tags.
	providers *strings.Replacer
}

func newSchemaSet() *schemaSet {
	var pairs []string
	for name, providers := range catalog.HelpVariables() {
		pairs = append(pairs, "${"+name+"}", providers)
	}
	registry := huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	return &schemaSet{registry, map[typeUsage]string{}, strings.NewReplacer(pairs...)}
}

// usageRegistry makes huma, which reads tags and simple types, come back to the set for the types within them.
type usageRegistry struct {
	*schemaSet
	usage usage
}

func (r usageRegistry) Schema(t reflect.Type, _ bool, _ string) *huma.Schema { return r.of(t, r.usage) }

// of returns a schema that does not allow null: a reference for a struct, and nil for none.
func (s *schemaSet) of(t reflect.Type, use usage) *huma.Schema {
	switch {
	case t == nil || t == reflect.TypeFor[none]():
		return nil
	case t == reflect.TypeFor[webhook.Time]():
		return &huma.Schema{Type: huma.TypeString, Format: "date-time"}
	case t == reflect.TypeFor[webhook.Warning]():
		return &huma.Schema{Type: huma.TypeString}
	case t == reflect.TypeFor[webhook.FieldPaths]():
		return &huma.Schema{
			OneOf: []*huma.Schema{
				{Type: huma.TypeString}, {Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}},
			},
		}
	case t.Kind() == reflect.Pointer:
		return s.of(t.Elem(), use)
	case t.Kind() == reflect.Struct:
		return &huma.Schema{Ref: schemaPrefix + s.register(t, use)}
	}
	schema := huma.SchemaFromType(usageRegistry{s, use}, t)
	schema.Nullable = false
	return schema
}

// ofField adds what the field's tags say, such as doc, enum and maximum.
func (s *schemaSet) ofField(field reflect.StructField, use usage) *huma.Schema {
	field.Tag = reflect.StructTag(s.providers.Replace(string(field.Tag)))
	return huma.SchemaFromField(usageRegistry{s, use}, field, "")
}

// register adds a struct's schema for one usage, unless it is there, and returns its name.
func (s *schemaSet) register(t reflect.Type, use usage) string {
	if name, known := s.names[typeUsage{t, use}]; known {
		return name
	}
	name := huma.DefaultSchemaNamer(t, "")
	if s.Map()[name] != nil {
		name += string(use)
	}
	if s.Map()[name] != nil {
		panic(fmt.Sprintf("the schema of %s needs the name %s, which is taken", t, name))
	}
	object := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{}}
	s.names[typeUsage{t, use}], s.Map()[name] = name, object
	if use != inAnswer { // an answer can gain fields, so a client must not be generated to refuse them
		object.AdditionalProperties = false
	}
	for _, field := range jsonfield.Of(t) {
		member := member{field}
		required, nullable := member.presence(t, use)
		if required {
			object.Required = append(object.Required, member.Key)
		}
		if use == inAnswer && member.rule(t) == neverShown {
			continue
		}
		schema := s.ofField(member.StructField, use)
		if t == reflect.TypeFor[webhook.Feed]() && member.Key == "data" { // raw only so that no encoder reformats them
			schema.Items = s.of(reflect.TypeFor[webhook.FeedEvent](), use)
		}
		if nullable {
			schema = orNull(schema)
		}
		object.Properties[member.Key] = schema
	}
	return name
}

func orNull(schema *huma.Schema) *huma.Schema {
	if schema.Ref != "" {
		return &huma.Schema{Description: schema.Description, OneOf: []*huma.Schema{{Ref: schema.Ref}, {Type: "null"}}}
	}
	if schema.OneOf != nil {
		schema.OneOf = append(schema.OneOf, &huma.Schema{Type: "null"})
	}
	schema.Nullable = schema.Type != "" // a schema without a type allows null already
	if schema.Enum != nil {
		schema.Enum = append(schema.Enum, nil)
	}
	return schema
}

// member is a field of a struct as JSON sees it.
type member struct{ jsonfield.Field }

// presence says whether the member must be there, and whether it can be null.
//
// An answer has every member that the encoder does not omit, and null for a nil pointer. A request
// needs those same members, unless they are tagged required:"false". It takes null for any other,
// which the decoder reads as no value, and which in a PATCH therefore restores the default.
func (m member) presence(owner reflect.Type, use usage) (required, nullable bool) {
	rule := m.rule(owner)
	if use == inAnswer {
		return !m.Omitted && rule != addedLater || rule == alwaysShown, !m.Omitted && m.Type.Kind() == reflect.Pointer
	}
	needed := !m.Omitted && m.Tag.Get("required") != "false" || rule == neverRemoved && use == inPatch
	return needed && use == inRequest, !needed
}

// rule is something that the service does to a member, and that its type and tags do not show.
type rule int

const (
	alwaysShown  rule = iota + 1 // answers have the value in force, even if it is the default
	neverShown                   // answers leave it out
	neverRemoved                 // a PATCH can only replace it
	addedLater                   // events that an earlier release has stored lack it
)

var rules = map[reflect.Type]map[string]rule{
	reflect.TypeFor[webhook.Endpoint]():       settingsAlwaysShown(),
	reflect.TypeFor[webhook.EndpointChange](): {"secret": neverRemoved},
	reflect.TypeFor[webhook.Reconcile]():      {"token": neverShown},
	reflect.TypeFor[webhook.Payment]():        {"subscription": addedLater},
}

// settingsAlwaysShown finds the settings of an endpoint that an answer has even if nothing has been set.
func settingsAlwaysShown() map[string]rule {
	bare := webhook.EndpointSettings{}.InForce(webhook.Defaults{Schedule: webhook.DefaultSchedule}).Masked()
	shown := map[string]rule{}
	for _, name := range webhook.SettingNames(func(s webhook.Setting) bool { return !s.In(bare).IsZero() }) {
		shown[name] = alwaysShown
	}
	return shown
}

func (m member) rule(owner reflect.Type) rule { return rules[owner][m.Key] }
