package main

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestTheBinaryLinksNoMockOrTestHelper(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, linked)
	}
	onlyForTests := regexp.MustCompile(
		`(?m)^.*/(chasqui/internal/(provider/providertest|testkit|proof)|letsencrypt/pebble|miekg/dns)\b.*$`)
	for _, name := range onlyForTests.FindAll(linked, -1) {
		t.Errorf("the binary links %s, which is only for tests", name)
	}
}
