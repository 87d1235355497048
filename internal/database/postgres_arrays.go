package database

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

var (
	postgresHint = regexp.MustCompile(`/\*pg(.*?)\*/`)
	sqliteHint   = regexp.MustCompile(`\s+INDEXED BY \w+`)
	valuesList   = regexp.MustCompile(`VALUES \(([^)]*)\)`)
	firstWhere   = regexp.MustCompile(`(?s)^(.*?)\sWHERE\s`)

	rewritten sync.Map // from a shape to its statement over arrays
)

// shape is a statement and the types of its arguments.
type shape struct{ sql, types string }

// forPostgres swaps SQLite's hints for PostgreSQL's.
func forPostgres(sql string) string {
	if !strings.Contains(sql, "INDEXED BY") && !strings.Contains(sql, "/*pg") {
		return sql
	}
	return postgresHint.ReplaceAllString(sqliteHint.ReplaceAllString(sql, ""), "$1")
}

// overArrays turns a statement about one row into the same statement about many, in which each
// argument is an array. One statement for a group costs a fraction of one for each of its rows.
func overArrays(sql string, types []string) (string, error) {
	key := shape{sql, strings.Join(types, ",")}
	if known, ok := rewritten.Load(key); ok {
		return known.(string), nil
	}
	if err := checkArity(len(types), arity(sql)); err != nil {
		return "", err
	}
	var arrays, names []string
	for i, name := range types {
		arrays = append(arrays, fmt.Sprintf("$%d::%s[]", i+1, name))
		names = append(names, fmt.Sprintf("a%d", i+1))
	}
	source := fmt.Sprintf("unnest(%s) AS args(%s)", strings.Join(arrays, ", "), strings.Join(names, ", "))
	template := strings.ReplaceAll(source, "$", "$$")
	text := placeholder.ReplaceAllStringFunc(forPostgres(sql), func(name string) string { return "args.a" + name[1:] })

	switch verb, _, _ := strings.Cut(text, " "); verb {
	case "INSERT":
		text = valuesList.ReplaceAllString(text, "SELECT ${1} FROM "+template)
	case "UPDATE":
		text = firstWhere.ReplaceAllString(text, "${1} FROM "+template+" WHERE ")
	case "DELETE":
		text = firstWhere.ReplaceAllString(text, "${1} USING "+template+" WHERE ")
	default:
		// OFFSET 0 keeps the query apart, so that it runs once for each row of arguments, in their order.
		text = fmt.Sprintf("SELECT found.* FROM %s, LATERAL (%s OFFSET 0) AS found", source, text)
	}
	rewritten.Store(key, text)
	return text, nil
}

// transpose returns one array for each argument, and the SQL type of its elements.
func transpose(args Args) (arrays []any, types []string, err error) {
	for _, row := range args {
		if err := checkArity(len(row), len(args[0])); err != nil {
			return nil, nil, err
		}
	}
	arrays, types = make([]any, len(args[0])), make([]string, len(args[0]))
	for i, first := range args[0] {
		sample, err := plain(first)
		switch sample.(type) {
		case int64:
			types[i] = "bigint"
			arrays[i], err = column[int64](args, i)
		case string:
			types[i] = "text"
			arrays[i], err = column[string](args, i)
		case []byte:
			types[i] = "bytea"
			arrays[i], err = column[[]byte](args, i)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return arrays, types, nil
}

func column[T any](args Args, index int) ([]T, error) {
	values := make([]T, len(args))
	for i, row := range args {
		value, err := plain(row[index])
		if err != nil {
			return nil, err
		}
		var same bool
		if values[i], same = value.(T); !same {
			return nil, fmt.Errorf("argument %d is a %T in one row and a %T in another", index+1, values[0], value)
		}
	}
	return values, nil
}
