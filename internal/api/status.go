package api

import (
	"encoding/json"
	"net/http"
	"reflect"
	"sync"
)

type health struct {
	Status string `json:"status" doc:"Always ok; a failure is answered as an error."`
}

// statusRoutes describe the server itself, to anyone.
func statusRoutes() []route {
	description := sync.OnceValues(Description)
	return []route{
		open("/healthz", "getHealth", "Answer while the process runs",
			func(*api, *http.Request) (health, error) { return health{"ok"}, nil }),
		open("/readyz", "getReadiness", "Answer 200 while the database answers and delivery is running",
			func(a *api, r *http.Request) (health, error) { return health{"ok"}, a.Ready(r.Context()) }),
		open("/openapi.json", "getOpenAPI", "Describe this API",
			func(*api, *http.Request) (json.RawMessage, error) { return description() }),
	}
}

func open[Answer any](path, id, summary string, run func(*api, *http.Request) (Answer, error)) route {
	return route{
		pattern: "GET " + path, id: id, summary: summary, status: http.StatusOK, public: true,
		query: reflect.TypeFor[none](), body: reflect.TypeFor[none](), answer: reflect.TypeFor[Answer](),
		serve: func(a *api, w http.ResponseWriter, r *http.Request) error {
			answer, err := run(a, r)
			if err != nil {
				return err
			}
			body, err := encode(answer)
			if err == nil {
				setHeaders(w, jsonType)
				send(w, http.StatusOK, body)
			}
			return err
		},
	}
}
