package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/lib/durable"
	"github.com/chasqui-hooks/chasqui/internal/tool/importer"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type endpointsExportCommand struct {
	File    string `arg:"" optional:"" help:"The new file to write, which only you can read; standard output by default."`
	Secrets bool   `help:"Include signing secrets, private keys, passwords and the values of headers. Another server needs them."`
}

func (c *endpointsExportCommand) Help() string {
	return "It needs an operator key with the scope full, and is audited. " +
		"Formats, the catalogue and tenants' names are written too."
}

func (c *endpointsExportCommand) Run(ctx context.Context, s *session) error {
	e := endpointExport{session: s, secrets: c.Secrets}
	err := s.checkTenantExists(ctx)
	if err != nil {
		return err
	}
	if c.File == "" || c.File == "-" {
		err = e.toStream(ctx, s.Out)
	} else {
		err = e.toFile(ctx, c.File)
	}
	if err != nil {
		return err
	}
	s.remark("Exported %s%s.", count(e.intact, "endpoint"),
		onlyIf(!c.Secrets, " without secrets; another server needs --secrets"))
	if len(e.damaged) > 0 {
		return fmt.Errorf("the export lacks the settings of %s: %s", count(len(e.damaged), "damaged endpoint"),
			strings.Join(e.damaged, ", "))
	}
	return nil
}

// endpointExport writes each page as it is read.
type endpointExport struct {
	*session
	secrets bool
	intact  int
	damaged []string
}

// toFile gives the file its name only once it is whole, so that a part cannot pass for all of it. It replaces no file,
// because that may be the only copy of the secrets, or one that was meant for import.
func (e *endpointExport) toFile(ctx context.Context, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already; give another name, or none to write to standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	if err = errors.Join(e.write(ctx, file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return durable.Rename(file.Name(), path)
}

func (e *endpointExport) toStream(ctx context.Context, w io.Writer) error {
	// A shell creates the file of a redirection for all to read.
	if file, isFile := w.(*os.File); isFile && e.secrets {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if err := file.Chmod(0o600); err != nil {
				return fmt.Errorf("cannot keep others from reading the output: %w", err)
			}
		}
	}
	if err := e.write(ctx, w); err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

// write reads the endpoints first. A key without the right then gets nothing, and no endpoint can name a format that
// was made after the formats were read.
func (e *endpointExport) write(ctx context.Context, w io.Writer) error {
	out := bufio.NewWriter(w)
	err := eachExported(ctx, e.session, "/v1/endpoints/export",
		query{"tenant": e.tenant, "secrets": strconv.FormatBool(e.secrets)}, func(item webhook.ExportedEndpoint) error {
			if item.Damaged {
				e.damaged = append(e.damaged, item.Tenant+"/"+item.ID)
			} else {
				e.intact++
			}
			return writeJSON(out, item)
		})
	if err == nil {
		err = e.writeFormats(ctx, out)
	}
	if err == nil {
		err = eachExported(ctx, e.session, "/v1/event-types", nil, func(t webhook.EventType) error {
			return writeJSON(out, importer.EventTypeLine{Kind: importer.KindEventType, EventType: t})
		})
	}
	if err == nil {
		err = eachExported(ctx, e.session, "/v1/tenants", query{"id": e.tenant}, func(t webhook.TenantEntry) error {
			if t.Name == "" && t.Metadata == nil {
				return nil
			}
			return writeJSON(out,
				importer.TenantLine{Kind: importer.KindTenant, ID: t.ID, TenantProfile: t.TenantProfile})
		})
	}
	return errors.Join(err, out.Flush())
}

func (e *endpointExport) writeFormats(ctx context.Context, out io.Writer) error {
	formats, err := get[webhook.Page[webhook.Format]](ctx, e.session, "/v1/formats", nil)
	for _, f := range formats.Data {
		line := importer.FormatLine{Kind: importer.KindFormat, Name: f.Name, FormatSettings: f.FormatSettings}
		line.Default = webhook.NullIfZero(f.Default)
		if err == nil && (!f.BuiltIn || f.Default && f.Name != webhook.FormatStandard) {
			err = writeJSON(out, line)
		}
	}
	return err
}

// eachExported reads a list to its end, and waits for a server that is busy or away.
func eachExported[T any](ctx context.Context, s *session, path string, filter query, each func(T) error) error {
	read := pageReader[T](func(after string, size uint) (webhook.Page[T], error) {
		return export[T]{path: path, filter: filter}.read(ctx, s, after, size)
	})
	for page, err := range read.pages(everything) {
		for i := 0; err == nil && i < len(page.Data); i++ {
			err = each(page.Data[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
