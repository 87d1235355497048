package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/chasqui-hooks/chasqui/internal/signing/snippet"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

const formatsPath = "/v1/formats"

type formatsCommand struct {
	connectionFlags
	List    formatsListCommand    `cmd:"" help:"List the environment's formats." example:"chasqui formats list"`
	Show    formatsShowCommand    `cmd:"" help:"Show how a format writes and signs." example:"chasqui formats show pago"`
	Snippet formatsSnippetCommand `cmd:"" help:"Print code that verifies a format's webhooks." example:"chasqui formats snippet pago --language php"`
	Put     formatsPutCommand     `cmd:"" help:"Create or replace a format, from the next attempt on." example:"chasqui formats put pago pago.json"`
	Default formatsDefaultCommand `cmd:"" help:"Give a format to the endpoints that are made from now on." example:"chasqui formats default svix"`
	Delete  formatsDeleteCommand  `cmd:"" help:"Delete a format that no endpoint uses." example:"chasqui formats delete pago"`
}

type formatArgument struct {
	Name string `arg:"" help:"The format's name."`
}

func (a formatArgument) path(context.Context, *session) (string, error) {
	return formatsPath + "/" + url.PathEscape(a.Name), webhook.IDSpelling.Check("name", a.Name)
}

type formatsListCommand struct{}

func (*formatsListCommand) Run(ctx context.Context, s *session) error {
	page, err := get[webhook.Page[webhook.Format]](ctx, s, formatsPath, nil)
	if err != nil {
		return err
	}
	return s.show(listOf(page.Data), func(t *text) { formatTable.write(t, page.Data) })
}

type formatsShowCommand struct{ formatArgument }

func (c *formatsShowCommand) Run(ctx context.Context, s *session) error {
	return s.showFormat(callAt[webhook.Format](ctx, s, http.MethodGet, c, "", nil))
}

type formatsSnippetCommand struct {
	Name     string `arg:"" help:"The format's name, or a file.json. A tenant key can name those of its own endpoints."`
	Language string `required:"" enum:"php,python,node,go" placeholder:"NAME" help:"php, python, node or go."`
}

func (c *formatsSnippetCommand) Run(ctx context.Context, parent *formatsCommand, streams Streams) error {
	format, err := parent.loadFormat(ctx, streams, c.Name)
	if err != nil {
		return err
	}
	code, err := snippet.Write(format, c.Language)
	if err != nil {
		return err
	}
	return parent.printer(streams).report(sourceCode{c.Language, code})
}

type sourceCode struct {
	Language string `json:"language"`
	Code     string `json:"code"`
}

func (c sourceCode) WriteText(w io.Writer) error {
	_, err := io.WriteString(w, c.Code)
	return err
}

type formatsPutCommand struct {
	formatArgument
	File string `arg:"" default:"-" help:"The format as JSON; standard input by default."`
}

func (c *formatsPutCommand) Help() string {
	return `The file is the API's request, or what show --json prints. If it leaves out "default", that stays as it is.`
}

func (c *formatsPutCommand) Run(ctx context.Context, s *session) error {
	given, err := readSettings[struct {
		webhook.Format
		Default *bool `json:"default"`
	}](ctx, c.File, s.In)
	if err := cmp.Or(err, checkNameInFile(given.Name, c.Name)); err != nil {
		return err
	}
	given.FormatSettings.Default = given.Default
	return s.showFormat(callAt[webhook.Format](ctx, s, http.MethodPut, c, "", given.FormatSettings))
}

type formatsDefaultCommand struct{ formatArgument }

func (c *formatsDefaultCommand) Run(ctx context.Context, s *session) error {
	f, err := callAt[webhook.Format](ctx, s, http.MethodGet, c, "", nil)
	if err != nil {
		return err
	}
	f.FormatSettings.Default = new(true)
	if f, err = callAt[webhook.Format](ctx, s, http.MethodPut, c, "", f.FormatSettings); err != nil {
		return err
	}
	return s.say(f, "Endpoints that are made from now on get the format %s. Those that exist keep theirs.", f.Name)
}

type formatsDeleteCommand struct{ formatArgument }

func (c *formatsDeleteCommand) Run(ctx context.Context, s *session) error {
	f, err := callAt[webhook.Format](ctx, s, http.MethodGet, c, "", nil)
	if err == nil {
		_, err = callAt[struct{}](ctx, s, http.MethodDelete, c, "", nil)
	}
	if err != nil {
		return err
	}
	return s.say(deletion{c.Name}, "Deleted the format %s.%s", c.Name,
		onlyIf(f.Default, " The default is "+webhook.FormatStandard+" again."))
}

var formatTable = table[webhook.Format]{
	header: []string{"FORMAT", "DEFAULT", "SCHEME", "SIGNATURE IN", "BODY"},
	cells: func(f webhook.Format) []string {
		return []string{
			f.Name, onlyIf(f.Default, "yes"), string(f.Signature.Scheme), signatureHeaderOf(f.Signature),
			excerpt(bodyOf(f)),
		}
	},
}

// showFormat prints a format that a call returned, or returns the call's error.
func (s *session) showFormat(f webhook.Format, err error) error {
	if err != nil {
		return err
	}
	return s.show(f, func(t *text) {
		t.field("Format", f.Name+onlyIf(f.BuiltIn, " (built in)"))
		t.field("Default", cmp.Or(onlyIf(f.Default, "yes, for endpoints that are made from now on"), "no"))
		t.field("Scheme", string(f.Signature.Scheme))
		signature, rotation := signatureHeaderOf(f.Signature), "both secrets sign during the overlap"
		if h := f.Signature; h.Scheme == webhook.SchemeHMAC {
			signature += fmt.Sprintf(": %s<%s %s HMAC of %s>", h.Prefix, cmp.Or(h.Encoding, "hex"),
				cmp.Or(h.Algorithm, "sha256"), cmp.Or(h.SignedText, "{body}"))
			if rotation += fmt.Sprintf(", with %q between", h.Separator); h.SignsOnce() {
				rotation = "the new secret signs at once; with an overlap, the old secret alone signs until that ends"
			}
		}
		t.field("Signature", signature)
		t.field("Timestamp header", f.Signature.TimestampHeader)
		t.field("Rotation", rotation)
		t.field("Body", bodyOf(f))
		for _, name := range slices.Sorted(maps.Keys(f.Headers)) {
			t.field("Header", name+": "+f.Headers[name])
		}
	})
}

func signatureHeaderOf(s webhook.Signature) string {
	return cmp.Or(s.Header, cmp.Or(s.HeaderPrefix, "webhook")+"-signature")
}

func bodyOf(f webhook.Format) string {
	return cmp.Or(oneLine(f.Envelope), onlyIf(f.Body == webhook.BodyData, "the event's data alone"),
		"Chasqui's envelope")
}
