package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// readAll returns what a file is read as, and all that is said of it.
func readAll(file string) (records, said string) {
	plan, err := (&Importer{}).ReadFile(context.Background(), []byte(file))
	if err != nil {
		return "", err.Error()
	}
	var report Report
	report.addNotes(plan)
	for _, note := range slices.Concat(report.Faults, report.Warnings) {
		said += fmt.Sprintf("%s: %s\n", note.Place, note.Message)
	}
	for _, e := range plan.goodEntries() {
		records += string(asJSON(e.record))
	}
	return records, said
}

func TestEveryWayToWriteAnEndpointMeansTheSame(t *testing.T) {
	want, said := readAll(
		`{"tenant":"007","id":"imported","url":"https://a.example/h","secret":"s3,cr3t","status":"paused","event_types":["a.b","c.*"],
		"schedule":["30s","2m"],"rate_limit":0.5,"max_in_flight":20,"ordered":true,"headers":{"A":"x: 1","B":"2"},"filter":[{"field":"n","gte":9007199254740993}]}`)
	if said != "" || !strings.Contains(want, "9007199254740993") {
		t.Fatalf("JSON Lines gave %s: %s", want, said)
	}
	const filter = `"[{""field"":""n"",""gte"":9007199254740993}]"`
	for name, file := range map[string]string{
		"plain": "tenant,url,secret,status,event_types,schedule,rate_limit,max_in_flight,ordered,headers,filter\n" +
			`007,https://a.example/h,"s3,cr3t",paused,"a.b,c.*",30s 2m,0.5,20,true,"{""A"":""x: 1"",""B"":""2""}",` +
			filter,
		"a spreadsheet in Spanish": "Comercios\r\n\r\nTenant;ID;URL;Secret;Status;Event Types;Schedule;Rate limit;Max-in-flight;Ordered;Headers;Filter;;\r\n" +
			"'007;; https://a.example/h ;s3,cr3t;Paused;a.b c.*;30s, 2m;0,5;20,00;VERDADERO;\"A: x: 1\r\nB: 2\";" +
			filter + ";;\r\n;;;\r\n",
		"a database's export": "tenant_id\tendpoint_id\turl\tsecret\tstatus\tevent_types\tschedule\trate_limit\tmax_in_flight\tordered\theaders\tfilter\ttimeout\tformat\n" +
			"007\timported\thttps://a.example/h\ts3,cr3t\tPAUSED\t{a.b,c.*}\t\"[\"\"30s\"\", \"\"2m\"\"]\"\t0.500\t20\tt\t\"A:x: 1\nB:2\"\t" + filter + "\tNULL\t\\N\n",
	} {
		if got, said := readAll(file); got != want || said != "" {
			t.Errorf("%s:\n got %s\nwant %s\n%s", name, got, want, said)
		}
	}
}

func TestWhatIsWrongWithAFileIsNamedWithoutItsSecrets(t *testing.T) {
	const row = "acme,https://a.example,"
	for file, says := range map[string]string{
		"":                    "found no header",
		row + "hunter22":      "found no header",
		"tenant,url,secret\n": "no row",
		row + "hunter22\ntenant,url,secret\n" +
			row: "line 1: it has a URL, and stands above the header",
		"tenant,url,Webhook secret\n" + row +
			"hunter22": `"Webhook secret" may be meant as secret`,
		"tenant,url,events\n" + row +
			"a.b": `"events" may be meant as event_types`,
		"tenant,url,owner\n" + row +
			"hunter22": `line 1: these columns name no field, and are ignored: "owner"`,
		"tenant,url,secret\n" + row + "hunter22,more": "line 2: it has 4 cells",
		"tenant,url,secret\n" + row +
			"9.87E+11": "line 2: secret: is a number that a spreadsheet has rounded",
		"tenant,url,secret\n" + row + "****r22": "line 2: secret: is a mask",
		"tenant,url,secret\n" + row +
			"'hunter22": "line 2: secret: is read with its leading apostrophe",
		"tenant,url,description\n" + row +
			"Pe\xf1a hunter22": "line 2: description: is not UTF-8",
		"tenant,url,rate_limit\n" + row + "1.500": "line 2: rate_limit: has a mark",
		"tenant,url,rate_limit\n" + row +
			"hunter22": "line 2: rate_limit: must be a number",
		"tenant,url,ordered\n" + row +
			"hunter22": "line 2: ordered: must be true or false",
		"tenant,url,timeout\n" + row +
			"hunter22": "line 2: timeout: must be a duration",
		"tenant,url,headers\n" + row +
			"hunter22": "line 2: headers: must be a JSON object, or",
		"tenant,url,filter\n" + row +
			"[{“field”:1}]": "line 2: filter: is not valid JSON",
		"tenant,url,event_types\n" + row +
			";": "line 2: event_types: has only separators",
		"tenant,url,event_types\n" + row +
			"payment.approved refund": "would be taken as one type",
		"tenant,url\n9.87E+11,https://a.example":    "line 2: tenant: is a number that a spreadsheet has rounded",
		"tenant,url\n#REF!,https://a.example":       "line 2: tenant: is a spreadsheet's error",
		"tenant,url\nhunter22/..,https://a.example": "line 2: tenant: must be",
		"tenant,url\n,https://a.example":            "line 2: tenant: is missing",
		"tenant,url\nTotal,":                        "line 2: url: is missing",
		"tenant,url,secret\n" + row + "111111\n" + row + "222222\n" + row +
			"98700": "line 4: secret: is a number, and shorter",
		`[{"secret":"hunter22"}]`:                       "line 1: this is an array",
		"{}\n" + `{"secret":"hunter22"`:                 "line 2: the JSON ends too early",
		"{}\n\n" + `{"tenant":"a","secert":"hunter22"}`: "line 3: secert: is not a field",
	} {
		if _, said := readAll(file); !strings.Contains(said, says) || strings.Contains(said, "hunter22") ||
			strings.Contains(said, "9.87") {
			t.Errorf("%q: got %q, want %q and no secret", file, said, says)
		}
	}
}
