package lab

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// serveOthers stands in for the services beside backends that a vMCP may need,
// at any host: an identity provider, an embedding service and a collector.
func (a *authority) serveOthers(w http.ResponseWriter, r *http.Request) {
	const discovery = "/.well-known/openid-configuration"
	at := func(suffix string) bool { return strings.HasSuffix(r.URL.Path, suffix) }
	w.Header().Set("Content-Type", "application/json")
	switch {
	case at(discovery):
		scheme := "https://"
		if r.TLS == nil {
			scheme = "http://"
		}
		fmt.Fprintf(w, `{"issuer":"%[1]s","jwks_uri":"%[1]s/keys","authorization_endpoint":"%[1]s/authorize",
			"token_endpoint":"%[1]s/token","response_types_supported":["code"],"subject_types_supported":["public"],
			"id_token_signing_alg_values_supported":["RS256"],"code_challenge_methods_supported":["S256"]}`,
			scheme+r.Host+strings.TrimSuffix(r.URL.Path, discovery))
	case at("/keys"):
		a.issuer.ServeHTTP(w, r)
	case at("/token"):
		fmt.Fprint(w, `{"access_token":"exchanged","token_type":"Bearer","expires_in":3600,
			"issued_token_type":"urn:ietf:params:oauth:token-type:access_token"}`)
	case at("/info"), at("/v1/traces"), at("/v1/metrics"):
		fmt.Fprint(w, "{}")
	case at("/embed"), at("/embeddings"):
		serveEmbeddings(w, r)
	default:
		http.NotFound(w, r)
	}
}

// serveEmbeddings gives every text the same vector. A request with "inputs" is
// answered as Text Embeddings Inference would, and one with "input" as OpenAI would.
func serveEmbeddings(w http.ResponseWriter, r *http.Request) {
	var request struct{ Inputs, Input []string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	const vector = "[1,0]"
	if request.Input == nil {
		fmt.Fprintf(w, "[%s]", strings.Join(slices.Repeat([]string{vector}, len(request.Inputs)), ","))
		return
	}
	var data []string
	for i := range request.Input {
		data = append(data, fmt.Sprintf(`{"index":%d,"embedding":%s}`, i, vector))
	}
	fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(data, ","))
}
