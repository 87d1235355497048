package console

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/chasqui-hooks/chasqui/internal/payment"
	"github.com/chasqui-hooks/chasqui/internal/provider"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// shapeWarnings are those that a payment of any provider can have.
func shapeWarnings() []string {
	var finding payment.Finding
	for _, text := range []string{"", "x", "0.001", "1e30"} {
		for _, units := range []webhook.AmountUnits{webhook.MajorUnits, webhook.MinorUnits} {
			for _, currency := range []string{"USD", ""} {
				provider.API{}.Shape(&finding, provider.Fields{
					State: webhook.PaymentUnknown, Amount: text, Refunded: text, Units: units, Currency: currency,
					Reference: "\a",
				})
			}
		}
	}
	return finding.Warnings
}

// constantTexts returns every text in some files, with those that are joined from parts. A provider's own warnings are
// among them.
func constantTexts(t *testing.T, globs ...string) (texts []string) {
	var textOf func(ast.Node) string
	textOf = func(node ast.Node) (text string) {
		switch n := node.(type) {
		case *ast.BasicLit:
			text, _ = strconv.Unquote(n.Value)
		case *ast.BinaryExpr:
			text = textOf(n.X) + textOf(n.Y)
		case *ast.SelectorExpr:
			if n.Sel.Name == "MayNotRead" {
				text = provider.MayNotRead
			}
		}
		return text
	}
	for _, glob := range globs {
		names, _ := filepath.Glob("../" + glob)
		for _, name := range names {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if text := textOf(node); text != "" {
					texts = append(texts, text)
				}
			}
		}
	}
	return texts
}
