package service

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// deepCopy returns a copy that an edit can change without touching what the ledger has cached.
func deepCopy[T any](value T) (clone T, err error) {
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &clone)
	}
	return clone, err
}

// changedFields names the fields that differ, for the audit log. It shows no value, as some are secret.
func changedFields[T any](before, after T) (string, error) {
	var fields [2]map[string]json.RawMessage
	for i, value := range []T{before, after} {
		text, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(text, &fields[i])
		}
		if err != nil {
			return "", err
		}
	}
	changed := maps.Clone(fields[0])
	maps.Copy(changed, fields[1])
	maps.DeleteFunc(changed, func(name string, _ json.RawMessage) bool { return bytes.Equal(fields[0][name], fields[1][name]) })
	return strings.Join(slices.Sorted(maps.Keys(changed)), ", "), nil
}
