package api

import "strings"

const introduction = "A webhook server for payments.\n\n" +
	"A key belongs to the environment test or live, and nothing is visible across them. An operator key reaches every tenant, " +
	"and a tenant key only its own.\n\n" +
	"A key with the scope support sees no payload, state data or receiver's answer. Events and states then have hidden, and null as their data; " +
	"an attempt's response and location, and the values in an endpoint's filter, are xxxxx.\n\n" +
	"A request with an unknown field or parameter is refused, and null in an optional field means its default. " +
	"Later versions can add fields to answers and values to their enums.\n\n" +
	"Times are RFC 3339, and answers write them in UTC with milliseconds. Durations are text such as 500ms, 30s, 2m, 6h or 7d."

// describePathParameter describes a parameter that follows the given segment of a path.
func describePathParameter(collection, name string) string {
	switch {
	case name == "tenant":
		return "The merchant's id. It is the operator's to choose, and the tenant exists from its first use."
	case name == "type":
		return "The resource's type, such as payment."
	case name == "name":
		return "Its name, with any slash as %2F."
	case name == "reference":
		return "The shop's name for the order, percent-encoded: a slash as %2F, and the dots of . and .. as %2E."
	case name != "id":
		collection = strings.TrimSuffix(name, "_id")
	case collection == "": // it follows the type
		collection = "resource"
	}
	return "The id of the " + strings.TrimSuffix(collection, "s") + "."
}
