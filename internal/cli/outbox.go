package cli

import (
	"io"

	"github.com/chasqui-hooks/chasqui/internal/outbox"
)

type outboxCommand struct {
	Schema outboxSchemaCommand `cmd:"" help:"Print the SQL that creates the outbox in your application's PostgreSQL database." example:"chasqui outbox schema"`
}

type outboxSchemaCommand struct{}

func (*outboxSchemaCommand) Run(streams Streams) error {
	_, err := io.WriteString(streams.Out, outbox.Schema)
	return err
}
