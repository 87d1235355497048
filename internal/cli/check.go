package cli

import (
	"context"
	"errors"
	"io"

	"github.com/chasqui-hooks/chasqui/internal/tool/check"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type checkCommand struct {
	URL     string           `arg:"" help:"The receiver. Use a development one: it gets made-up events."`
	Secret  string           `required:"" placeholder:"SECRET" help:"The secret that the receiver verifies with, or the whsk_ private key of its whpk_ key."`
	Timeout webhook.Duration `default:"15s" help:"For each request."`
	Strict  bool             `help:"Also fail unless the duties of a receiver of order.reconciled and payment.reconciled are met."`
	formatFlags
}

func (c *checkCommand) Run(ctx context.Context, streams Streams) error {
	if err := webhook.CheckTimeout(c.Timeout); err != nil {
		return err
	}
	format, err := c.loadFormat(ctx, streams, c.Format)
	if err != nil {
		return err
	}
	report, err := check.Run(ctx, check.Options{URL: c.URL, Secret: c.Secret, Format: format, Timeout: c.Timeout.Std()})
	if err != nil {
		return err
	}
	if err := c.printer(streams).report(report); err != nil || report.PassedStrictly() || report.Passed() && !c.Strict {
		return err
	}
	return errors.New("the receiver does not meet every duty")
}

// report prints a result that has a text of its own.
func (p printer) report(result interface{ WriteText(io.Writer) error }) error {
	if p.json {
		return writeJSON(p.Out, result)
	}
	return result.WriteText(p.Out)
}
