package certificate

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/crypto/acme"

	"github.com/chasqui-hooks/chasqui/internal/store"
)

func newKey() (key *ecdsa.PrivateKey, encoded []byte, err error) {
	if key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err == nil {
		encoded, err = x509.MarshalPKCS8PrivateKey(key)
	}
	return key, encoded, err
}

func (k *Keeper) account(record store.Certificate) (*acme.Client, error) {
	parsed, err := x509.ParsePKCS8PrivateKey(record.AccountKey)
	key, ok := parsed.(*ecdsa.PrivateKey)
	if !ok {
		return nil, errors.Join(errors.New("the account's key cannot be read"), err)
	}
	return &acme.Client{
		Key: key, DirectoryURL: k.Directory, HTTPClient: k.Client, UserAgent: k.UserAgent, RetryBackoff: retryBriefly,
	}, nil
}

// retryBriefly repeats a request that met a stale nonce or a server's error. The library's default would also repeat
// one that met a rate limit, and then report a timeout in place of the limit.
func retryBriefly(tries int, _ *http.Request, response *http.Response) time.Duration {
	if tries > 4 || response.StatusCode == http.StatusTooManyRequests || response.Header.Get("Retry-After") != "" {
		return 0
	}
	return 100 * time.Millisecond << tries
}

// order has a certificate issued, and returns its chain and its key in PEM.
func (k *Keeper) order(ctx context.Context, record *store.Certificate) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	client, err := k.account(*record)
	if err != nil {
		return nil, err
	}
	_, err = client.Register(ctx, &acme.Account{}, acme.AcceptTOS)
	if err != nil && !errors.Is(err, acme.ErrAccountAlreadyExists) {
		return nil, err
	}
	order, err := client.AuthorizeOrder(ctx, acme.DomainIDs(k.Domain))
	if err != nil {
		return nil, err
	}
	for _, url := range order.AuthzURLs {
		if err := k.prove(ctx, client, url, record); err != nil {
			return nil, err
		}
	}
	if order, err = client.WaitOrder(ctx, order.URI); err != nil {
		return nil, err
	}
	return k.finalize(ctx, client, order)
}

// prove shows the authority that the domain leads here, unless it remembers that.
func (k *Keeper) prove(ctx context.Context, client *acme.Client, url string, record *store.Certificate) error {
	authorization, err := client.GetAuthorization(ctx, url)
	if err != nil || authorization.Status == acme.StatusValid {
		return err
	}
	kind := "http-01"
	if k.OverTLS {
		kind = "tls-alpn-01"
	}
	i := slices.IndexFunc(authorization.Challenges, func(c *acme.Challenge) bool { return c.Type == kind })
	if i < 0 {
		return fmt.Errorf("the authority does not offer the challenge %s", kind)
	}
	record.Challenge = authorization.Challenges[i].Token
	if saved, err := k.Store.SwapCertificate(ctx, k.name(), record); !saved {
		return cmp.Or(err, errOvertaken)
	}
	if _, err = client.Accept(ctx, authorization.Challenges[i]); err == nil {
		_, err = client.WaitAuthorization(ctx, url)
	}
	return err
}

func (k *Keeper) finalize(ctx context.Context, client *acme.Client, order *acme.Order) ([]byte, error) {
	key, encoded, err := newKey()
	if err != nil {
		return nil, err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader,
		&x509.CertificateRequest{DNSNames: []string{k.Domain}}, key)
	if err != nil {
		return nil, err
	}
	chain, _, err := client.CreateCertFromOrder(ctx, order, request, true)
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})
	for _, der := range chain {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	pair, err := parsePair(text, text)
	if err == nil {
		err = pair.Leaf.VerifyHostname(k.Domain)
	}
	return text, err
}

// refusalIn returns the authority's own account of a failure if there is one, and otherwise the failure.
func refusalIn(failure error) error {
	if invalid, ok := errors.AsType[*acme.AuthorizationError](failure); ok && len(invalid.Errors) > 0 {
		return invalid.Errors[0]
	}
	if invalid, ok := errors.AsType[*acme.OrderError](failure); ok && invalid.Problem != nil {
		return invalid.Problem
	}
	return failure
}

// explain says why an order has failed, in terms of what the operator can change.
func (k *Keeper) explain(failure error) string {
	refusal, ok := errors.AsType[*acme.Error](refusalIn(failure))
	if !ok {
		return "the order at " + k.Directory + " failed: " + oneLine(failure.Error())
	}
	port := 80
	if k.OverTLS {
		port = 443
	}
	_, isChallenge := errors.AsType[*acme.AuthorizationError](failure)
	cause := "the authority refuses a certificate for " + k.Domain
	switch kind := strings.TrimPrefix(refusal.ProblemType, "urn:ietf:params:acme:error:"); {
	case kind == "rateLimited":
		cause = "the authority's rate limit has been reached"
	case kind == "dns":
		cause = "the authority finds no address for " + k.Domain + " in DNS"
	case kind == "caa":
		cause = "a CAA record in DNS forbids this authority to issue for " + k.Domain
	case isChallenge:
		cause = fmt.Sprintf("the authority did not reach this server at %s, so its A or AAAA record in DNS points "+
			"elsewhere, or port %d is closed or leads to another program", k.Domain, port)
	}
	return fmt.Sprintf("%s (HTTP %d: %s)", cause, refusal.StatusCode, oneLine(refusal.Detail))
}

// oneLine bounds the authority's text, which can quote a page of whatever server the domain leads to.
func oneLine(text string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.FieldsFunc(text, isBlank), " "))
}

func isBlank(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
