package lab

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"

	"k8s.io/client-go/util/cert"

	"vmcp-guard.dev/vmcp-guard/cli/sandbox"
)

// An authority signs the certificates of every host, and every caller's token.
type authority struct {
	key         *rsa.PrivateKey
	certificate *x509.Certificate
	pem         []byte
	issuer      *sandbox.Issuer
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
	issuer, err := sandbox.NewIssuer()
	return &authority{key, certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), issuer}, err
}

// certify issues a certificate for whichever host a client asks for.
func (a *authority) certify(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	leaf := &x509.Certificate{DNSNames: []string{hello.ServerName}, NotBefore: a.certificate.NotBefore, NotAfter: a.certificate.NotAfter}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.certificate, a.key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.key}, err
}
