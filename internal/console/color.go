package console

import (
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
)

// Color is red, green and blue in sRGB.
type Color [3]byte

var black, white = Color{}, Color{0xff, 0xff, 0xff}

// minContrast is what WCAG 2 asks of text at its level AA.
const minContrast = 4.5

// UnmarshalText reads #rrggbb or #rgb. The # can be left out, since a shell takes it for a comment.
func (c *Color) UnmarshalText(text []byte) error {
	digits := strings.TrimPrefix(strings.TrimSpace(string(text)), "#")
	if len(digits) == len(c) {
		digits = string([]byte{digits[0], digits[0], digits[1], digits[1], digits[2], digits[2]})
	}
	channels, err := hex.DecodeString(digits)
	if err != nil || len(channels) != len(c) {
		return errors.New("must be a colour such as '#0a7d55'")
	}
	*c = Color(channels)
	return nil
}

func (c Color) String() string { return "#" + hex.EncodeToString(c[:]) }

// luminance and contrast are as WCAG 2 defines them.
func (c Color) luminance() (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		if channel := float64(c[i]) / 255; channel <= 0.04045 {
			sum += weight * channel / 12.92
		} else {
			sum += weight * math.Pow((channel+0.055)/1.055, 2.4)
		}
	}
	return sum
}

func (c Color) contrast(other Color) float64 {
	a, b := c.luminance()+0.05, other.luminance()+0.05
	return max(a/b, b/a)
}

// toward mixes in a share of another colour.
func (c Color) toward(other Color, share float64) (mixed Color) {
	for i := range c {
		mixed[i] = byte(math.Round(float64(c[i])*(1-share) + float64(other[i])*share))
	}
	return mixed
}

// readableOn mixes in as little ink as makes the colour readable on every ground.
func (c Color) readableOn(ink Color, grounds ...Color) Color {
	for percent := range 100 {
		mixed := c.toward(ink, float64(percent)/100)
		if !slices.ContainsFunc(grounds, func(ground Color) bool { return mixed.contrast(ground) < minContrast }) {
			return mixed
		}
	}
	return ink
}
