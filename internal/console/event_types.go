package console

import (
	"slices"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// typeView is an entry of the catalogue. Its example and its schema are nil if it has none.
type typeView struct {
	Name, Description string
	Example, Schema   *excerpt
}

func showEventTypes(v *visit) error {
	page, err := v.EventTypes(v.ctx, webhook.Paging{Limit: maxCatalogue, After: v.query.Get("after")})
	if err != nil {
		return err
	}
	excerptIfAny := func(text []byte) *excerpt {
		if len(text) == 0 || string(text) == "null" {
			return nil
		}
		return new(excerptOf(text))
	}
	types := list[typeView]{Pager: v.pager(page.Next)}
	for _, t := range page.Data {
		types.Items = append(types.Items,
			typeView{t.Name, t.Description, excerptIfAny(t.Example), excerptIfAny(t.Schema)})
	}
	slices.SortFunc(types.Items, func(a, b typeView) int { return strings.Compare(a.Name, b.Name) })
	return render(v, "types", types)
}

// hasEventTypes decides whether the navigation leads to the catalogue. A failure only hides the link, so that an error
// page can still be shown.
func (v *visit) hasEventTypes() bool {
	if v.Key.ID == "" {
		return false
	}
	page, err := v.EventTypes(v.ctx, webhook.Paging{Limit: 1})
	return err == nil && len(page.Data) > 0
}
