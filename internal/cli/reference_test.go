package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
)

var update = flag.Bool("update", false, "write the generated part of docs/reference/cli.md")

const (
	referencePath = "../../docs/reference/cli.md"
	referenceMark = "<!-- Generated from here on: go test ./internal/cli -run Reference -update -->\n"
)

func TestReferenceIsTrue(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	servertest.Must(t, err)
	introduction, _, _ := strings.Cut(string(page), referenceMark)
	want := introduction + referenceMark + reference(newParser().Model.Node)
	if *update {
		servertest.Must(t, os.WriteFile(referencePath, []byte(want), 0o644))
	} else if string(page) != want {
		t.Error("docs/reference/cli.md is out of date; run go test ./internal/cli -run Reference -update")
	}
}

func reference(root *kong.Node) string {
	var page strings.Builder
	page.WriteString(
		"\n## Common flags\n\nEvery command but `serve`, `db` and `demo` takes `--json`. Those that use the API take the others too.\n")
	common := map[string]bool{}
	for _, command := range root.Children {
		if command.Name == "endpoints" {
			writeFlags(&page, command.Flags, common)
		}
	}
	for _, group := range root.Children {
		fmt.Fprintf(&page, "\n## %s\n", group.Name)
		commands, described := group.Children, map[string]bool{}
		if len(commands) == 0 {
			commands = []*kong.Node{group}
		}
		for _, command := range commands {
			usage := command.FullPath()
			for _, argument := range command.Positional {
				usage += " " + argument.Summary()
			}
			detail, _, _ := strings.Cut(command.Detail, "Example:")
			fmt.Fprintf(&page, "\n**`%s`**: %s\n", usage, strings.TrimSpace(command.Help+" "+detail))
			var own []*kong.Flag
			for _, f := range command.Flags {
				if !common[identityOf(f)] {
					own = append(own, f)
				}
			}
			writeFlags(&page, own, described)
		}
	}
	return page.String()
}

// writeFlags writes a table of the flags that have not been described yet, and names the rest.
func writeFlags(page *strings.Builder, flags []*kong.Flag, described map[string]bool) {
	var rows, repeated []string
	ownVariables := ""
	for _, f := range flags {
		if described[identityOf(f)] {
			repeated = append(repeated, "`--"+f.Name+"`")
			ownVariables = onlyIf(!f.Tag.Has("shared"), ", with variables such as `"+f.Envs[0]+"`")
			continue
		}
		described[identityOf(f)] = true
		fallback := onlyIf(f.HasDefault, "`"+f.Default+"`") + onlyIf(f.Required, "required")
		name := "--" + onlyIf(f.Tag.Negatable != "", "[no-]") + f.Name
		rows = append(rows,
			fmt.Sprintf("| `%s` | %s | %s | `%s` |\n", name, fallback,
				strings.ReplaceAll(f.Help, "*", `\*`), f.Envs[0]))
	}
	if len(repeated) > 0 {
		fmt.Fprintf(page, "As above%s: %s.\n", ownVariables, strings.Join(repeated, ", "))
	}
	if len(rows) > 0 {
		page.WriteString("\n| Flag | Default | Meaning | Variable |\n|---|---|---|---|\n" + strings.Join(rows, ""))
	}
}

func identityOf(f *kong.Flag) string { return fmt.Sprint(f.Name, f.Help, f.Default, f.Required) }
