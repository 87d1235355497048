package console

import (
	"maps"
	"slices"
)

// Patterns lists the console's routes, for the test that must visit all of them.
func Patterns() []string { return slices.Sorted(maps.Keys(routes())) }
