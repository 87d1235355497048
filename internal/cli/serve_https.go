package cli

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/chasqui-hooks/chasqui/internal/certificate"
	"github.com/chasqui-hooks/chasqui/internal/lib/apperr"
	"github.com/chasqui-hooks/chasqui/internal/server"
	"github.com/chasqui-hooks/chasqui/internal/webhook"
)

type httpsFlags struct {
	Domain        string `placeholder:"NAME" help:"Serve HTTPS for this name, which also sets --public-url. Without --tls-cert the certificate comes from Let's Encrypt, whose terms you thereby accept."`
	ACMEDirectory string `name:"acme-directory" placeholder:"URL" help:"Get the certificate from this ACME authority, and accept its terms."`
	TLSCert       string `name:"tls-cert" placeholder:"FILE" help:"Serve HTTPS with this chain in PEM, which is read again when it changes."`
	TLSKey        string `name:"tls-key" placeholder:"FILE" help:"The private key of --tls-cert, in PEM."`
	HTTPSListen   string `name:"https-listen" placeholder:"ADDRESS" help:"Address of HTTPS, with --domain or --tls-cert. By default :443."`
	HTTPListen    string `name:"http-listen" placeholder:"ADDRESS" help:"Address that redirects browsers to HTTPS and answers the authority, or off. By default :80."`
}

// applyHTTPS comes after --public-url has been read, since that overrides the domain's.
func (f httpsFlags) applyHTTPS(config *server.Config) (err error) {
	if f == (httpsFlags{}) {
		return nil
	}
	https := &server.HTTPS{
		Listen: cmp.Or(f.HTTPSListen, ":443"), HTTPListen: cmp.Or(f.HTTPListen, ":80"),
		CertFile: f.TLSCert, KeyFile: f.TLSKey,
	}
	if err := cmp.Or(f.checkTogether(), checkAddress("https-listen", https.Listen)); err != nil {
		return err
	}
	if f.HTTPListen == "off" {
		https.HTTPListen = ""
	} else if err := checkAddress("http-listen", https.HTTPListen); err != nil {
		return err
	}
	if f.Domain != "" {
		if https.Domain, err = certificate.ParseDomain(f.Domain); err != nil {
			return apperr.Invalid("domain", "%s", err)
		}
		config.PublicURL = cmp.Or(config.PublicURL, "https://"+https.Domain)
	}
	if strings.HasPrefix(config.PublicURL, "http:") {
		return apperr.Invalid("public-url", "must begin with https://, since this server speaks HTTPS")
	}
	https.Directory, err = webhook.ParseURL("acme-directory", cmp.Or(f.ACMEDirectory, certificate.DefaultDirectory))
	if err == nil && (https.Directory.Scheme != "https" || https.Directory.User != nil) {
		return apperr.Invalid("acme-directory", "must begin with https://, and have no user or password")
	}
	config.HTTPS = https
	return err
}

func (f httpsFlags) checkTogether() error {
	switch {
	case f.TLSCert != "" && f.TLSKey == "":
		return apperr.Invalid("tls-cert", "needs --tls-key")
	case f.TLSKey != "" && f.TLSCert == "":
		return apperr.Invalid("tls-key", "needs --tls-cert")
	case f.TLSCert != "" && f.ACMEDirectory != "":
		return apperr.Invalid("acme-directory", "cannot be given together with --tls-cert; keep one")
	case f.Domain == "" && f.TLSCert == "":
		return apperr.Invalid("domain",
			"or --tls-cert is needed for --acme-directory, --https-listen and --http-listen to have an effect")
	}
	return nil
}

// checkAddress refuses at once what could never be opened, since a port that fails later does not stop the server.
func checkAddress(flag, address string) error {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return apperr.Invalid(flag, "must be an address with a port, such as :8443")
	}
	return nil
}
