package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"sync"
)

//go:embed static
var static embed.FS

// staticVersion changes with any static file, which lets browsers keep them for good.
var staticVersion = sync.OnceValue(func() string {
	hash := sha256.New()
	names, _ := fs.Glob(static, "static/*")
	for _, name := range names {
		content, _ := static.ReadFile(name)
		hash.Write(content)
	}
	return hex.EncodeToString(hash.Sum(nil)[:6])
})

func staticLink(name string) string { return link("static/"+name, "v", staticVersion()) }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	setStaticHeaders(w, r, staticVersion())
	http.ServeFileFS(w, r, static, "static/"+r.PathValue("name"))
}

func setStaticHeaders(w http.ResponseWriter, r *http.Request, version string) {
	if r.URL.Query().Get("v") == version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "sandbox") // an SVG that is opened by itself could run a script
}
