package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/testkit/servertest"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The pages for contributors write a name as `package.Name` or `package.Type.Member`, and a path from the repository's
// root.
var contributorPages = []string{"contributor/architecture.md", "contributor/storage.md", "contributor/README.md"}

func TestContributorPagesNameCodeThatExists(t *testing.T) {
	declared := declaredNames(t)
	for _, page := range contributorPages {
		names := captures("`([a-z]+(?:\\.[A-Za-z]\\w*){1,2})`", read(t, page))
		if len(names) == 0 {
			t.Errorf("%s names no code", page)
		}
		for _, name := range names {
			if !declared[name] && name != webhook.TypeReconciled {
				t.Errorf("%s names %s, which is not declared under internal", page, name)
			}
		}
	}
}

func TestContributorPagesNameFilesThatExist(t *testing.T) {
	for _, page := range contributorPages {
		paths := captures("`([\\w.]+/[\\w./-]*)`", read(t, page))
		if len(paths) == 0 {
			t.Errorf("%s names no file", page)
		}
		for _, path := range paths {
			if _, err := os.Stat(filepath.Join("..", path)); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestArchitecturePageListsEveryPackage(t *testing.T) {
	entries, err := os.ReadDir("../internal")
	servertest.Must(t, err)
	var present []string
	for _, entry := range entries {
		present = append(present, entry.Name())
	}
	listed := captures("(?m)^\\| `(\\w+)` \\|", section(t, "contributor/architecture.md", "Packages"))
	if slices.Sort(listed); !slices.Equal(listed, present) {
		t.Errorf("the page lists\n%q\nand internal has\n%q", listed, present)
	}
}

// declaredNames returns the functions, types, values, methods and fields under internal, without those of tests.
func declaredNames(t *testing.T) map[string]bool {
	declared := map[string]bool{}
	servertest.Must(t, filepath.WalkDir("../internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, name := range namesIn(file) {
			declared[file.Name.Name+"."+name] = true
		}
		return nil
	}))
	return declared
}

func namesIn(file *ast.File) (names []string) {
	add := func(prefix string, idents ...*ast.Ident) {
		for _, ident := range idents {
			names = append(names, prefix+ident.Name)
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			add(receiverPrefix(node), node.Name)
		case *ast.ValueSpec:
			add("", node.Names...)
		case *ast.TypeSpec:
			add("", node.Name)
			if structure, ok := node.Type.(*ast.StructType); ok {
				for _, field := range structure.Fields.List {
					add(node.Name.Name+".", field.Names...)
				}
			}
		default:
			return true
		}
		return false
	})
	return names
}

// receiverPrefix returns "Type." for a method, and "" for a function.
func receiverPrefix(function *ast.FuncDecl) string {
	if function.Recv != nil {
		for node := range ast.Preorder(function.Recv.List[0].Type) {
			if ident, ok := node.(*ast.Ident); ok {
				return ident.Name + "."
			}
		}
	}
	return ""
}
