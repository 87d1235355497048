package webhook

import (
	"encoding/json"
	"errors"
)

// FieldPaths are the places in a body at which a value is looked for, in order. In JSON, one alone is a string.
type FieldPaths []string

// MarshalJSON implements json.Marshaler.
func (paths FieldPaths) MarshalJSON() ([]byte, error) {
	if len(paths) == 1 {
		return json.Marshal(paths[0])
	}
	return json.Marshal([]string(paths))
}

// UnmarshalJSON implements json.Unmarshaler.
func (paths *FieldPaths) UnmarshalJSON(text []byte) error {
	var one string
	var several []string
	if json.Unmarshal(text, &one) != nil && json.Unmarshal(text, &several) != nil {
		return errors.New("must be a path or a list of paths")
	}
	if *paths = nil; one != "" {
		several = []string{one}
	}
	*paths = append(*paths, several...)
	return nil
}
