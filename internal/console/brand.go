package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// Brand is the name and the look of the platform whose console this is. Each part is optional.
type Brand struct {
	Name     string
	Logo     []byte
	LogoName string // its extension says what kind of image it is
	Color    *Color
}

// look holds a brand's name and the addresses of its files, for the pages' template.
type look struct {
	Name, Logo, Style string
	Named             bool // The name is the platform's own.
}

// mount serves the brand's files, at addresses that change with their content.
func (b Brand) mount(mux *http.ServeMux) look {
	serve := func(name string, content []byte) string {
		hash := sha256.Sum256(content)
		version := hex.EncodeToString(hash[:6])
		mux.HandleFunc("GET "+root+"brand/"+name, func(w http.ResponseWriter, r *http.Request) {
			setStaticHeaders(w, r, version)
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
		})
		return link("brand/"+name, "v", version)
	}
	l := look{Name: cmp.Or(b.Name, "Chasqui"), Named: b.Name != ""}
	if b.Logo != nil {
		l.Logo = serve("logo"+path.Ext(b.LogoName), b.Logo)
	} else if b.Name == "" {
		l.Logo = staticLink("logo.svg")
	}
	if b.Color != nil {
		l.Style = serve("style.css", styleOf(*b.Color))
	}
	return l
}

// The backgrounds of base.css on which text is hardest to read, in each theme.
var lightGround, darkGround = Color{0xf3, 0xf4, 0xf8}, Color{0x20, 0x23, 0x2f}

// palette is what one theme makes of a brand's colour.
type palette struct{ text, soft Color }

func paletteOf(brand, ground, ink Color) palette {
	soft := ground.toward(brand, 0.12)
	return palette{text: brand.readableOn(ink, ground, soft), soft: soft}
}

// inkOn returns the colour of text on a button. Either light or dark text has enough contrast with any fill.
func inkOn(fill Color) Color {
	if fill.contrast(white) >= minContrast {
		return white
	}
	return black
}

// styleOf keeps the brand's own colour for buttons. As text it is made darker or lighter until it can be read.
// The chart does without it, since a red brand would look like failure.
func styleOf(brand Color) []byte {
	light, dark := paletteOf(brand, lightGround, black), paletteOf(brand, darkGround, white)
	return fmt.Appendf(nil, `:root {
  --accent: light-dark(%s, %s);
  --accent-soft: light-dark(%s, %s);
  --accent-fill: %s;
  --on-accent: %s;
  --accent-edge: var(--accent);
  --bar: var(--good);
}
`, light.text, dark.text, light.soft, dark.soft, brand, inkOn(brand))
}

// HidesProduct reports whether the reader is a merchant under a brand, who must not meet the name Chasqui.
func (f frame) HidesProduct() bool { return f.Brand.Named && !f.Key.IsOperator() }

// TypeName returns an event's type as the reader sees it. That of a test event has the product's name in it, and stays
// so in the webhook, where receivers may depend on it.
func (f frame) TypeName(eventType string) string {
	if f.HidesProduct() && eventType == webhook.TypeTest {
		return f.Language.say("Test event")
	}
	return eventType
}

// branded returns a support report as the reader sees it.
func (v *visit) branded(report webhook.Report) webhook.Report {
	report.Type = frame{Brand: v.console.look, Key: v.Key, Language: v.language()}.TypeName(report.Type)
	return report
}
