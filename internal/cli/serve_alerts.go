package cli

import (
	"errors"
	"io/fs"
	"net/url"
	"os"

	"github.com/chasqui-hooks/chasqui/internal/alert"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

// The URLs are read as strings and parsed later, because the flag parser's own errors would print their secrets.
type alertFlags struct {
	AlertURL         string `placeholder:"URL" help:"Post the problems of live to this webhook of Slack, Telegram, Google Chat, Mattermost or Discord."`
	AlertURLFile     string `placeholder:"FILE" help:"Read --alert-url from this file."`
	HeartbeatURL     string `placeholder:"URL" help:"Fetch this URL at the start and each minute while the server can store and deliver."`
	HeartbeatURLFile string `placeholder:"FILE" help:"Read --heartbeat-url from this file."`
}

func (f alertFlags) applyAlerts(config *server.Config) (err error) {
	if config.AlertURL, err = secretURL("alert-url", f.AlertURL, f.AlertURLFile, alert.ParseChatURL); err == nil {
		config.HeartbeatURL, err = secretURL("heartbeat-url", f.HeartbeatURL, f.HeartbeatURLFile, webhook.ParseURL)
	}
	return err
}

// secretURL reads a URL that is given itself or in a file. It returns nil if neither is given.
func secretURL(flag, text, path string, parse func(field, text string) (*url.URL, error)) (address *url.URL, _ error) {
	switch {
	case text != "" && path != "":
		return nil, apperr.Invalid(flag, "cannot be given together with --%s-file; keep one", flag)
	case text != "":
		return parse(flag, text)
	case path == "":
		return address, nil
	}
	content, err := os.ReadFile(path)
	// The path is left out, since it may be the URL itself, given to the wrong flag.
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, apperr.Invalid(flag+"-file", "cannot be read: %s", failure.Err)
	}
	return parse(flag+"-file", string(content))
}
