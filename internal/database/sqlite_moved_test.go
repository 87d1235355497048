//go:build unix

package database

import (
	"errors"
	"os"
	"testing"
)

func TestWritesAreRefusedWhileAFileIsNotUnderItsName(t *testing.T) {
	for _, suffix := range []string{"", "-wal"} {
		r := newLogRig(t)
		r.check(r.write())
		name, read := r.path+suffix, r.snapshot(r)
		r.check(os.Rename(name, name+".away"))
		if err := r.write(); !errors.Is(err, errFileMoved) {
			t.Errorf("with %s gone, a write gives %v", name, err)
		}
		if err := read.CheckWritable(); !errors.Is(err, errFileMoved) {
			t.Errorf("with %s gone, the check of readiness gives %v", name, err)
		}
		read.Close()
		r.check(os.WriteFile(name, nil, 0o600))
		if err := r.write(); !errors.Is(err, errFileMoved) {
			t.Errorf("with %s replaced, a write gives %v", name, err)
		}
		r.check(os.Rename(name+".away", name))
		r.check(r.write())
	}
}

func TestReadCreatesNoFileInPlaceOfOneThatWasMoved(t *testing.T) {
	r := newLogRig(t)
	r.check(os.Rename(r.path, r.path+".away"))
	if read, err := r.Read(t.Context()); err == nil {
		read.Close()
		t.Error("a new connection has opened an empty database")
	}
	r.check(os.Rename(r.path+".away", r.path))
	r.check(r.write())
}
