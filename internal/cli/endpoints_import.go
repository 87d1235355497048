package cli

import (
	"context"
	"errors"

	"github.com/chasqui-hooks/chasqui/internal/tool/importer"
)

type endpointsImportCommand struct {
	File        string   `arg:"" optional:"" help:"CSV or JSON Lines, with tenant, id and the fields of an endpoint; - for standard input."`
	DryRun      bool     `help:"Check everything, and change nothing."`
	SkipBad     bool     `help:"Import the good endpoints even if there are bad ones."`
	Overwrite   []string `placeholder:"FIELD" help:"Undo what has been changed in Chasqui since: fields such as url or secret, deleted for deleted endpoints, or all."`
	Format      string   `placeholder:"NAME" help:"The format of the endpoints that name none; svix for those from Svix."`
	FromSvix    string   `placeholder:"URL" help:"Read applications, endpoints, secrets and event types from this Svix server."`
	SvixToken   string   `shared:"" placeholder:"TOKEN" help:"The token of that Svix environment. It is used only to read."`
	KeepSvixIDs bool     `name:"keep-svix-ids" help:"Name tenants and endpoints by their app_ and ep_ ids, even where they have a uid."`
}

func (c *endpointsImportCommand) Help() string {
	return "Everything is checked before anything is stored, and a run can be repeated: it keeps what has been changed in Chasqui since."
}

func (c *endpointsImportCommand) Validate() error {
	switch {
	case (c.File == "") == (c.FromSvix == ""):
		return errors.New("give either a file or --from-svix")
	case c.FromSvix != "" && c.SvixToken == "":
		return errors.New("--from-svix needs a token: set CHASQUI_SVIX_TOKEN or --svix-token")
	case c.FromSvix == "" && c.KeepSvixIDs:
		return errors.New("--keep-svix-ids needs --from-svix")
	}
	return nil
}

func (c *endpointsImportCommand) Run(ctx context.Context, s *session) error {
	im, err := importer.New(ctx, importer.Options{
		API: s.api, Tenant: s.tenant, Format: c.Format, DryRun: c.DryRun, SkipBad: c.SkipBad, Overwrite: c.Overwrite,
		Each: s.inParallel,
	})
	if err != nil {
		return explain(err, s.server)
	}
	plan, err := c.read(ctx, s, im)
	if err != nil {
		return err
	}
	report, err := im.Run(ctx, plan)
	return errors.Join(s.report(report), err)
}

func (c *endpointsImportCommand) read(ctx context.Context, s *session, im *importer.Importer) (*importer.Plan, error) {
	if c.FromSvix != "" {
		return im.ReadSvix(ctx, importer.Svix{URL: c.FromSvix, Token: c.SvixToken, KeepIDs: c.KeepSvixIDs})
	}
	input, err := readInput(ctx, c.File, s.In)
	if err != nil {
		return nil, err
	}
	return im.ReadFile(ctx, input)
}
