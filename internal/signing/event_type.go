package signing

import (
	"net/http"

	"github.com/tidwall/gjson"
)

// TypeOf finds the event's type in a request that the format has written. It returns "" if the type has neither a
// header of its own nor a member at the top of the body.
func (f *Format) TypeOf(header http.Header, body []byte) string {
	for name, template := range f.Settings.Headers {
		if template == "{type}" {
			return header.Get(name)
		}
	}
	member := "type"
	for name, value := range gjson.ParseBytes(f.Settings.Envelope).Map() {
		if value.Str == "type" {
			member = name
		}
	}
	return gjson.GetBytes(body, gjson.Escape(member)).String()
}
