package cli

import (
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/chasqui-hooks/chasqui/internal/provider/catalog"
)

var groups = kong.Groups{
	"server":     "Running a server:",
	"client":     "Using a server, through its API:",
	"tool":       "Tools that need no server:",
	"connection": "Connection:",
	"hmac":       "For the provider hmac:",
	"token":      "For the provider token:",
	"reconcile":  "Reconciliation:",
}

func newParser(options ...kong.Option) *kong.Kong {
	parser := kong.Must(&commands{Endpoints: newEndpointsCommand()},
		append(options, groups, kong.PostBuild(fillVariables),
			kong.Name("chasqui"), kong.Description("Chasqui sends and receives payment webhooks, and loses none."),
			kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110},
			kong.ValueFormatter(describeValue))...)
	complete(parser.Model.Node)
	return parser
}

// fillVariables replaces the ${variables} in the tags of flags. Given to kong as Vars, every one of them would go
// through a regular expression for each flag of each command, which takes longer than all else in a command's start.
func fillVariables(parser *kong.Kong) error {
	var pairs []string
	for _, variables := range []map[string]string{resettableSettings, benchDefaults, catalog.HelpVariables()} {
		for name, value := range variables {
			pairs = append(pairs, "${"+name+"}", value)
		}
	}
	fill := strings.NewReplacer(pairs...).Replace
	return kong.Visit(parser.Model.Node, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok {
			value.Help, value.Default, value.Enum = fill(value.Help), fill(value.Default), fill(value.Enum)
		}
		return next(nil)
	})
}

// complete adds the examples to the help of the commands under node, and gives each of their flags its environment
// variable.
func complete(node *kong.Node) {
	for _, command := range node.Children {
		if example := command.Tag.Get("example"); example != "" {
			command.Detail = strings.TrimSpace(command.Detail + "\n\nExample:\n\n  " + example)
		}
		for _, flag := range command.Flags {
			flag.Envs, flag.Tag.Envs = []string{variableOf(command, flag)}, nil
			if os.Getenv(flag.Envs[0]) != "" { // an empty variable, as compose files leave them, counts as unset
				flag.Tag.Envs = flag.Envs
			}
		}
		complete(command)
	}
}

// variableOf names a flag's variable after its command too, so that the server's CHASQUI_TIMEOUT does not
// become an endpoint's. The exceptions are serve's flags and those that mean the same everywhere.
func variableOf(command *kong.Node, flag *kong.Flag) string {
	name := command.FullPath() + " " + flag.Name
	if command.Name == "serve" || flag.Tag.Has("shared") {
		name = "chasqui " + flag.Name
	}
	return strings.ToUpper(strings.NewReplacer(" ", "_", "-", "_").Replace(name))
}

// describeValue names a flag's variable, and never shows what it holds.
func describeValue(value *kong.Value) string {
	if value.Flag == nil || len(value.Flag.Envs) == 0 {
		return value.Help
	}
	help := value.Help
	if value.HasDefault && value.Flag.PlaceHolder != "" {
		help += " Default: " + value.Default + "."
	}
	return help + " [$" + value.Flag.Envs[0] + "]"
}
