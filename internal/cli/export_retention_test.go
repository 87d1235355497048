package cli

import (
	"strings"
	"testing"
)

func TestARangeThatPassesRetentionWarns(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	code, _, remarks := p.run("endpoints create http://127.0.0.1:1/hooks --tenant acme --id shop")
	equal(t, remarks+": exit code", code, 0)
	for command, warns := range map[string]bool{
		"attempts export --since 31d":        true,
		"attempts export --since 31d --json": true,
		"events list --since 31d":            true,
		"recover --all --since 31d":          true,
		"recover --all --since 29d":          false,
		"recover shop --since 31d --dry-run": true,
		"recover shop --since 29d --dry-run": false,
		"attempts export --since 29d":        false,
		"attempts export":                    false,
		"audit --since 31d --format csv":     false, // it is kept for ever
	} {
		code, output, remarks := p.run(command)
		equal(t, command+": exit code", code, 0)
		equal(t, command+": a warning", strings.Contains(remarks, "retention"), warns)
		lacks(t, output, "retention")
		if warns {
			has(t, remarks, "complete only from", "--retention")
		}
	}
}
