package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/chasqui-hooks/chasqui/internal/tool/demo"
)

type demoCommand struct {
	Serve  bool   `help:"Stay up with a day of made-up payments, and print a link to the console."`
	Listen string `placeholder:"ADDRESS" help:"With --serve, the console's address; 127.0.0.1:8787 by default."`
}

func (c *demoCommand) Run(ctx context.Context, streams Streams) error {
	switch {
	case c.Serve:
		return demo.Serve(ctx, streams.Out, cmp.Or(c.Listen, "127.0.0.1:8787"))
	case c.Listen != "":
		return errors.New("--listen needs --serve")
	}
	return demo.Run(ctx, streams.Out)
}
