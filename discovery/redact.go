package discovery

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vmcp-guard.dev/vmcp-guard/internal/text"
)

const (
	maxCauseRunes = 300
	redacted      = "[redacted]"
	// minPathSecret is the length from which a segment of a URL's path may be a key.
	minPathSecret = 8
	// minEmbeddedSecret is the length from which a secret is removed even from inside a longer word.
	minEmbeddedSecret = 4
)

var (
	urlPattern  = regexp.MustCompile(`(?i)https?://[^\s"]+`)
	wordPattern = regexp.MustCompile(`\w+`)
)

// describeCause returns an error's text for the log. That may quote the server,
// which may echo what we sent, so it removes every URL, and every part of the
// backend's URL and headers that could be a secret.
func describeCause(err error, endpoint *url.URL, creds credentials) string {
	secrets := secretsOf(endpoint, creds)
	// Longer ones go first, so that none is broken up by a shorter one.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var replacements []string
	for _, secret := range secrets {
		if len(secret) >= minEmbeddedSecret {
			quoted := strconv.Quote(secret)
			for _, spelling := range []string{secret, url.QueryEscape(secret), quoted[1 : len(quoted)-1]} {
				replacements = append(replacements, spelling, redacted)
			}
		}
	}
	cause := strings.NewReplacer(replacements...).Replace(err.Error())
	cause = text.Cut(cause, 4*maxCauseRunes)
	cause = urlPattern.ReplaceAllString(cause, redacted)
	cause = wordPattern.ReplaceAllStringFunc(cause, func(word string) string {
		if slices.Contains(secrets, word) {
			return redacted
		}
		return word
	})
	return text.Plain(cause, maxCauseRunes)
}

func secretsOf(endpoint *url.URL, creds credentials) []string {
	var secrets []string
	for _, values := range creds.header {
		for _, value := range values {
			secrets = append(secrets, strings.Fields(value)...) // Such as the token after "Bearer".
		}
	}
	if user := endpoint.User; user != nil {
		password, _ := user.Password()
		secrets = append(secrets, user.Username(), password, base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	secrets = append(secrets, endpoint.RawQuery)
	for _, values := range endpoint.Query() {
		secrets = append(secrets, values...)
	}
	for segment := range strings.SplitSeq(endpoint.Path+"/"+endpoint.EscapedPath(), "/") {
		if len(segment) >= minPathSecret {
			secrets = append(secrets, segment)
		}
	}
	return secrets
}
