package bench

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"
)

// issuer is a throwaway authority for the tenants' HTTPS hosts. It signs through an intermediate, so that a full
// handshake checks as many signatures as one with a merchant does.
type issuer struct {
	rootFile     string // for the servers to trust; it holds no key
	intermediate tls.Certificate
}

// newIssuer leaves it to the caller to remove rootFile.
func newIssuer() (*issuer, error) {
	root, err := certify("root", tls.Certificate{}, true)
	if err != nil {
		return nil, err
	}
	intermediate, err := certify("intermediate", root, true)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "chasqui-bench-*.pem")
	if err != nil {
		return nil, err
	}
	err = errors.Join(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw}), file.Close())
	if err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()))
	}
	return &issuer{rootFile: file.Name(), intermediate: intermediate}, nil
}

// listen opens a host with a port and a certificate of its own. A server shares neither connections nor TLS sessions
// between ports, so each costs it what a separate machine would, apart from the lookup of a name.
func (i *issuer) listen(name string) (net.Listener, error) {
	own, err := certify(name, i.intermediate, false)
	if err != nil {
		return nil, err
	}
	own.Certificate = append(own.Certificate, i.intermediate.Leaf.Raw)
	return tls.Listen("tcp", anyPort, &tls.Config{Certificates: []tls.Certificate{own}})
}

// certify makes a key and its certificate for loopback, which signs itself if the signer is the zero value.
func certify(name string, signer tls.Certificate, isAuthority bool) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	wanted := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().AddDate(0, 0, 7),
		IsCA: isAuthority, BasicConstraintsValid: true,
	}
	if signer.Leaf == nil {
		signer = tls.Certificate{Leaf: wanted, PrivateKey: key}
	}
	encoded, err := x509.CreateCertificate(rand.Reader, wanted, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf, err := x509.ParseCertificate(encoded)
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key, Leaf: leaf}, err
}
