package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "plant each bug in turn, and run the simulation against it")

// plantedFaults is how long the simulation looks for a planted bug: about 20 worlds.
const plantedFaults = "1200"

// bug replaces some text in a file below internal.
type bug struct{ name, file, right, wrong string }

// patched returns the file's path, and its text with the bug in it.
func (b bug) patched(t *testing.T) (path, text string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", b.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if count := strings.Count(string(source), b.right); count != 1 {
		t.Fatalf("%s has %q %d times, and must have it once: fit the bug in bugs_test.go to the new code", b.file, b.right, count)
	}
	return path, strings.Replace(string(source), b.right, b.wrong, 1)
}

func TestEachBugCanBePlanted(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) { b.patched(t) })
	}
}

var brokenPromise = regexp.MustCompile(`seed \d+, after .*`)

// TestPlantedBugsAreCaught builds the simulation over a copy of one file, so the source stays as it is.
// It proves something only while TestSimulation passes with -faults at plantedFaults.
func TestPlantedBugsAreCaught(t *testing.T) {
	if !*plant {
		t.Skip("this takes minutes; run it with -plant")
	}
	tried, caught := 0, 0
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			tried++
			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", writeOverlay(t, b), "-vet=off", "-count=1", "-timeout=1h",
				"-run=^TestSimulation$", ".", "-seed", fmt.Sprint(*firstSeed), "-faults", plantedFaults, "-payments", "0").CombinedOutput()
			switch found := brokenPromise.Find(output); {
			case err == nil:
				t.Error("the simulation passes with this bug")
			case found == nil:
				t.Errorf("no check has failed, but the run has: %v\n%s", err, output)
			default:
				caught++
				t.Logf("%s", found)
			}
		})
	}
	t.Logf("caught %d of %d", caught, tried)
}

func writeOverlay(t *testing.T, b bug) string {
	t.Helper()
	write := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	original, text := b.patched(t)
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: write("patched.go", []byte(text))}})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", overlay)
}
