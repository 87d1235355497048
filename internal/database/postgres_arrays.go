package database

import "fmt"

// transpose returns one array for each argument.
func transpose(args Args) (arrays []any, err error) {
	for _, row := range args {
		if err := checkArity(len(row), len(args[0])); err != nil {
			return nil, err
		}
	}
	arrays = make([]any, len(args[0]))
	for i, first := range args[0] {
		sample, err := plain(first)
		switch sample.(type) {
		case int64:
			arrays[i], err = column[int64](args, i)
		case string:
			arrays[i], err = column[string](args, i)
		case []byte:
			arrays[i], err = column[[]byte](args, i)
		}
		if err != nil {
			return nil, err
		}
	}
	return arrays, nil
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
