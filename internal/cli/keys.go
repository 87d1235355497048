package cli

import (
	"context"
	"fmt"

	"github.com/chasqui-hooks/chasqui/internal/store"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// commandLine is the actor of what is done directly in the database.
var commandLine = webhook.Actor{ID: "cli", Name: "command line"}

type databaseFlag struct {
	DB string `default:"chasqui.db" help:"A SQLite file or a postgres:// URL."`
}

type keysCommand struct {
	Create keysCreateCommand `cmd:"" help:"Create an operator key and print it."`
}

type keysCreateCommand struct {
	databaseFlag
	Env   webhook.Environment `default:"test" enum:"test,live" help:"test or live."`
	Name  string              `help:"A name for lists and the audit log."`
	Scope webhook.Scope       `default:"full" enum:"full,read,publish" help:"full, read or publish."`
}

func (c *keysCreateCommand) Run(ctx context.Context, streams Streams) error {
	s, err := store.Open(ctx, c.DB, store.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	key, err := s.CreateKey(ctx, store.Act{Actor: commandLine, Tenant: webhook.Tenant{Env: c.Env}}, webhook.NewKey{Name: c.Name, Scope: c.Scope})
	if err == nil {
		fmt.Fprintln(streams.Out, key.Token)
	}
	return err
}
