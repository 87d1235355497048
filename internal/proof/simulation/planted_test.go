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

// plantedFaults is how long the simulation looks for a planted bug: about 80 worlds.
const plantedFaults = "4000"

// TestEachBugFits compiles only the package of each bug, and so finds quickly those that a renaming has outdated.
func TestEachBugFits(t *testing.T) {
	if !*plant {
		t.Skip("run it with -plant")
	}
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			folder, _, _ := strings.Cut(b.in, ".")
			build := exec.CommandContext(t.Context(), "go", "build", "-overlay", writeOverlay(t, b), "../../"+folder)
			if output, err := build.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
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
			output, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", writeOverlay(t, b), "-vet=off",
				"-count=1", "-timeout=1h", "-run=^TestSimulation$", ".", "-seed", fmt.Sprint(*firstSeed), "-faults",
				plantedFaults, "-payments", "0").CombinedOutput()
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
	original, text, err := b.plant()
	if err != nil {
		t.Fatal(err)
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{
		map[string]string{original: write("patched.go", []byte(text))},
	})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", overlay)
}
