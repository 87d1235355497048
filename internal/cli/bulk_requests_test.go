package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func TestImportSendsBatchesAndOnlyABadRowByItself(t *testing.T) {
	t.Parallel()
	p := platformWithOwnFormat(t)
	target, _ := url.Parse(p.node.URL)
	var puts atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPut {
			puts.Add(1)
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
	}))
	defer proxy.Close()
	rows := []string{"tenant,url,secret"}
	for i := range 200 {
		rows = append(rows, fmt.Sprintf("m%d,https://shop.example/%[1]d,s", i))
	}
	rows[100] = "bad,ftp://shop.example,s"
	user := local(t).with("--url", proxy.URL, "--key", p.node.API.Key).typing(strings.Join(rows, "\n"))
	has(t, user.fails("endpoints import -"), "line 101: url:")
	equal(t, "requests of the check", puts.Swap(0), 2)
	equal(t, "endpoints", len(p.endpoints()), 0)
	has(t, user.ok("endpoints import - --skip-bad"), "199 new")
	equal(t, "requests of the import", puts.Load(), 3)
}

func TestADiffWidensOnlyWithAnswersAndAHighRateLimit(t *testing.T) {
	for limit, most := range map[float64]int{20: requestsAtOnce, 1000: 200, 1e5: mostLookupsAtOnce} {
		w := newLookupWindow(limit)
		look := func(answered bool) int {
			for range 100 {
				w.enter()
				w.leave(answered)
			}
			return w.size
		}
		equal(t, "at first", w.size, requestsAtOnce)
		equal(t, "after answers", look(true), most)
		equal(t, "after failures", look(false), requestsAtOnce)
	}
}
