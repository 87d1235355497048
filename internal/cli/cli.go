// Package cli is the command line.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/alecthomas/kong"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

type commands struct {
	Serve serveCommand `cmd:"" help:"Run the server."`
	Keys  keysCommand  `cmd:"" help:"Create, list and revoke keys, directly in the database."`
}

// Run runs one command and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	parser := kong.Must(&commands{}, kong.Name("chasqui"), kong.DefaultEnvars("CHASQUI"),
		kong.Writers(streams.Out, streams.Err), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(streams))
	command, err := parser.Parse(args)
	if err == nil {
		err = command.Run()
	}
	if err != nil {
		fmt.Fprintln(streams.Err, "chasqui:", err)
		return 1
	}
	return 0
}
