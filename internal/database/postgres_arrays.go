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

	rewritten sync.Map // from a statement to its form over arrays
)

// forPostgres swaps SQLite's hints for PostgreSQL's.
func forPostgres(sql string) string {
	if !strings.Contains(sql, "INDEXED BY") && !strings.Contains(sql, "/*pg") {
		return sql
	}
	return postgresHint.ReplaceAllString(sqliteHint.ReplaceAllString(sql, ""), "$1")
}

// overArrays turns a statement about one row into the same statement about many, in which each
// argument is an array. One statement for a group costs a fraction of one for each of its rows.
func overArrays(sql string, sample []any) string {
	if known, ok := rewritten.Load(sql); ok {
		return known.(string)
	}
	var arrays, names []string
	for i, value := range sample {
		arrays = append(arrays, fmt.Sprintf("$%d::%s[]", i+1, sqlType(value)))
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
	rewritten.Store(sql, text)
	return text
}

func sqlType(value any) string {
	switch plain(value).(type) {
	case int64:
		return "bigint"
	case string:
		return "text"
	}
	return "bytea"
}

// transpose returns one array for each argument.
func transpose(args Args) []any {
	arrays := make([]any, len(args[0]))
	for i, sample := range args[0] {
		switch plain(sample).(type) {
		case int64:
			arrays[i] = column[int64](args, i)
		case string:
			arrays[i] = column[string](args, i)
		default:
			arrays[i] = column[[]byte](args, i)
		}
	}
	return arrays
}

func column[T any](args Args, index int) []T {
	values := make([]T, len(args))
	for i, row := range args {
		values[i] = plain(row[index]).(T)
	}
	return values
}
