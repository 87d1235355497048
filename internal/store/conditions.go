package store

import (
	"fmt"
	"strings"
)

// conditions builds a WHERE clause and its arguments.
type conditions struct {
	terms []string
	args  []any
}

// add appends a term in which ? stands for the value.
func (c *conditions) add(term string, value any) {
	c.terms = append(c.terms, strings.Replace(term, "?", c.place(value), 1))
}

func (c *conditions) addIfSet(term, value string) {
	if value != "" {
		c.add(term, value)
	}
}

func (c *conditions) place(value any) string {
	c.args = append(c.args, value)
	return fmt.Sprint("$", len(c.args))
}

func (c *conditions) String() string { return strings.Join(c.terms, " AND ") }
