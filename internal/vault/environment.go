package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// The variables that hold master keys. With _FILE at its end, each names a file that does.
const (
	KeyVariable         = "CHASQUI_MASTER_KEY"
	PreviousKeyVariable = "CHASQUI_PREVIOUS_MASTER_KEY"
)

// KeysFromEnvironment returns the master key and the previous one, as far as they are set.
func KeysFromEnvironment() (MasterKeys, error) {
	current, err := keyFromVariable(KeyVariable)
	if err != nil {
		return nil, err
	}
	previous, err := keyFromVariable(PreviousKeyVariable)
	if err == nil && len(previous) > len(current) {
		err = fmt.Errorf("%s needs the new key in %s beside it", PreviousKeyVariable, KeyVariable)
	}
	return append(current, previous...), err
}

func keyFromVariable(name string) (_ MasterKeys, err error) {
	var key MasterKey
	switch text, path := os.Getenv(name), os.Getenv(name+"_FILE"); {
	case text != "" && path != "":
		return nil, fmt.Errorf("%s and %[1]s_FILE are both set; keep one", name)
	case text != "":
		key, err = ParseKey(text)
	case path != "":
		name += "_FILE"
		key, err = ReadKeyFile(path)
	default:
		return nil, nil
	}
	// the path may be the key itself, put in the wrong variable
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read the file that it names: %w", failure.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return MasterKeys{key}, nil
}
