package lab

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"time"

	"k8s.io/client-go/util/cert"
)

// An authority signs the certificates of every host, and every caller's token.
type authority struct {
	key         *rsa.PrivateKey
	certificate *x509.Certificate
	pem         []byte
}

func newAuthority() (*authority, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "record"}, key)
	if err != nil {
		return nil, err
	}
	return &authority{key, certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})}, nil
}

// certify issues a certificate for whichever host a client asks for.
func (a *authority) certify(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	leaf := &x509.Certificate{DNSNames: []string{hello.ServerName}, NotBefore: a.certificate.NotBefore, NotAfter: a.certificate.NotAfter}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.certificate, a.key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.key}, err
}

var base64URL = base64.RawURLEncoding.EncodeToString

// keySet is the JWKS that verifies the tokens.
func (a *authority) keySet() string {
	return fmt.Sprintf(`{"keys":[{"kty":"RSA","kid":"record","alg":"RS256","use":"sig","n":%q,"e":%q}]}`,
		base64URL(a.key.N.Bytes()), base64URL(big.NewInt(int64(a.key.E)).Bytes()))
}

// token returns a JWT that holds claims, a JSON object, beside the standard ones.
func (a *authority) token(issuer, audience string, claims json.RawMessage) (string, error) {
	all := map[string]any{"iss": issuer, "aud": audience, "exp": time.Now().Add(time.Hour).Unix()}
	if err := json.Unmarshal(claims, &all); err != nil {
		return "", err
	}
	payload, err := json.Marshal(all)
	if err != nil {
		return "", err
	}
	signed := base64URL([]byte(`{"alg":"RS256","kid":"record","typ":"JWT"}`)) + "." + base64URL(payload)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(rand.Reader, a.key, crypto.SHA256, digest[:])
	return signed + "." + base64URL(signature), err
}
