package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// patchOf builds the body of a PATCH: the fields that changes holds, and null for each flag to reset.
func patchOf[Changes any](changes Changes, reset []string) (fields map[string]json.RawMessage, err error) {
	encoded, err := json.Marshal(changes)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return nil, err
	}
	for _, flag := range reset {
		field := strings.ReplaceAll(flag, "-", "_")
		if fields[field] != nil && string(fields[field]) != "null" {
			return nil, fmt.Errorf("%s is both set and reset; choose one", flag)
		}
		fields[field] = json.RawMessage("null")
	}
	if len(fields) == 0 {
		return nil, errors.New("nothing to change; give one of the flags that --help lists")
	}
	return fields, nil
}

// deletion is the result of a delete, for which the API has no body.
type deletion struct {
	Deleted string `json:"deleted"`
}
