package snapshot

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/cli/manifest"
	"vmcp-guard.dev/vmcp-guard/toolhive/resolve"
)

// An Identity is what decides a backend's tools, whatever its name and namespace.
type Identity struct {
	Image string
	// Settings is a digest of its arguments and environment, or of its URL, without
	// their secrets. It is empty if the backend has no image and no URL.
	Settings string
	// unfilled is set if the settings have a placeholder, so that their digest is not the cluster's.
	unfilled bool
}

// IdentityOf returns the identity of one of a configuration's backends.
func IdentityOf(config *resolve.Config, b *resolve.Backend) Identity {
	var image, url string
	var args, env []string
	if b.Workload == nil {
		url = config.VMCP.Spec.Config.Backends[b.Place.Path.Index].URL
	} else {
		spec := &b.Workload.Body().Spec
		image = spec.Image
		url = spec.RemoteURL
		args = argsWithoutSecrets(spec.Args)
		for _, variable := range spec.Env {
			env = append(env, settingWithoutSecret(variable.Name, variable.Value))
		}
		slices.Sort(env)
	}
	if image == "" && url == "" {
		return Identity{}
	}
	settings := fmt.Sprintf("%q %q %q", withoutSecrets(url), args, env)
	sum := sha256.Sum256([]byte(settings))
	return Identity{Image: image, Settings: fmt.Sprintf("%x", sum[:12]), unfilled: manifest.Placeholders(settings) != nil}
}

// A short secret could be guessed from a digest, so none may go into one. These
// patterns err towards secrecy: a value that they take for a secret is only not compared.
const secretWords = `secret|token|pass|pwd|key|auth|cred|cookie|session|salt|dsn|private|sig|bearer|header|conn|licen[cs]e|code|` +
	`(?:\b|_)(?:pin|pat|pw|otp|jwt)(?:\b|_)`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords)
	// secretShortFlag often stands for a password, a key, a token, a header or a user.
	secretShortFlag = regexp.MustCompile(`^-[pPktHu]$`)
	userInfo        = regexp.MustCompile(`://[^/\s]*@`)
	queryParameter  = regexp.MustCompile(`(?i)([?&][^=&]*(?:` + secretWords + `)[^=&]*=)[^&]*`)
	// assignment takes all that follows, as the end of a value inside other text is not known.
	assignment = regexp.MustCompile(`(?is)((?:` + secretWords + `)[\w.-]*["']?\s*[=: ]).*`)
)

func argsWithoutSecrets(args []string) []string {
	cleaned := make([]string, len(args))
	for i, arg := range args {
		cleaned[i] = withoutSecrets(arg)
		if i == 0 || strings.HasPrefix(arg, "--") {
			continue
		}
		flag := args[i-1]
		takesSecret := strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && secretName.MatchString(flag)
		if takesSecret || secretShortFlag.MatchString(flag) {
			cleaned[i] = ""
		}
	}
	return cleaned
}

func settingWithoutSecret(name, value string) string {
	if secretName.MatchString(name) {
		return name
	}
	return name + "=" + withoutSecrets(value)
}

// withoutSecrets takes the credentials out of a URL, or out of text such as "--token=x".
func withoutSecrets(s string) string {
	s = userInfo.ReplaceAllString(s, "://")
	if strings.HasPrefix(s, "http://") || strings.HasPrefix(s, "https://") {
		return queryParameter.ReplaceAllString(s, "$1")
	}
	return assignment.ReplaceAllString(s, "$1")
}
