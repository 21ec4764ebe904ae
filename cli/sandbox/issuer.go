package sandbox

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"vmcp-guard.dev/vmcp-guard/authz"
)

// An Issuer signs tokens with a key of its own. As a handler, it serves the key set that verifies them.
type Issuer struct{ key jose.JSONWebKey }

// NewIssuer makes a new key.
func NewIssuer() (*Issuer, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, err
	}
	return &Issuer{jose.JSONWebKey{Key: key, KeyID: "vmcp-guard", Algorithm: string(jose.RS256), Use: "sig"}}, nil
}

func (i *Issuer) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Public()}}) // A client that gets no keys says so.
}

// Sign returns a token that has exactly some claims.
func (i *Issuer) Sign(claims authz.Claims) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: i.key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(map[string]any(claims)).Serialize()
}

// Issued returns a caller's claims as an issuer gives them out, for an audience, this moment.
func Issued(claims authz.Claims, issuer, audience string) authz.Claims {
	// JSON has only one type of number, and so have claims.
	issued := authz.Claims{"aud": audience, "exp": float64(time.Now().Add(time.Hour).Unix())}
	maps.Copy(issued, claims)
	issued["iss"] = issuer
	return issued
}
