package certificate

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"slices"

	"golang.org/x/crypto/acme"
)

// ChallengeRoute is where an authority asks for the proof of http-01.
const ChallengeRoute = "GET /.well-known/acme-challenge/{token}"

// ChallengeProtocol is what an authority asks for in the handshake of tls-alpn-01.
const ChallengeProtocol = acme.ALPNProto

// AnswerChallenge serves ChallengeRoute. It reads the database, since another node may have placed the order.
func (k *Keeper) AnswerChallenge(w http.ResponseWriter, r *http.Request) {
	record, _, err := k.Store.Certificate(r.Context(), k.name())
	if err == nil && record.Challenge != r.PathValue("token") {
		http.NotFound(w, r)
		return
	}
	var client *acme.Client
	var proof string
	if err == nil {
		client, err = k.account(record)
	}
	if err == nil {
		proof, err = client.HTTP01ChallengeResponse(record.Challenge)
	}
	if err != nil {
		http.Error(w, "the challenge cannot be read", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, proof) // The authority reports a proof that it did not get.
}

// Get returns the certificate to serve, or to an authority the one that proves tls-alpn-01.
func (k *Keeper) Get(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if !slices.Equal(hello.SupportedProtos, []string{ChallengeProtocol}) {
		return k.Current.Get(hello)
	}
	record, _, err := k.Store.Certificate(hello.Context(), k.name())
	if err != nil || record.Challenge == "" {
		return nil, errors.Join(errors.New("no challenge is pending"), err)
	}
	client, err := k.account(record)
	if err != nil {
		return nil, err
	}
	proof, err := client.TLSALPN01ChallengeCert(record.Challenge, k.Domain)
	return &proof, err
}
