package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
)

var verifiers = map[int]func(string, http.Header, []byte) bool{}

func main() {
	var trials []struct {
		Format  int
		Secret  string
		Headers map[string][]byte
		Body    []byte
	}
	if err := json.NewDecoder(os.Stdin).Decode(&trials); err != nil {
		log.Fatal(err)
	}
	var verdicts []bool
	for _, trial := range trials {
		header := http.Header{}
		for name, value := range trial.Headers {
			header.Set(name, string(value))
		}
		verdicts = append(verdicts, verifiers[trial.Format](trial.Secret, header, trial.Body))
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}
