// Version 2 took its digest of the arguments, the environment and the URL alone. Its entries
// are compared by that digest for ever, so nothing in this file may change its result.

package snapshot

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"vmcp-guard.dev/vmcp-guard/toolhive"
)

func digestOfVersion2(url string, args []string, variables []toolhive.EnvVar) digest {
	var env []string
	for _, variable := range variables {
		env = append(env, variableForVersion2(variable.Name, variable.Value))
	}
	slices.Sort(env)
	return digestOf(fmt.Sprintf("%q %q %q", textForVersion2(url), argsForVersion2(args), env))
}

const secretWords2 = `secret|token|pass|pwd|key|auth|cred|cookie|session|salt|dsn|private|sig|bearer|header|conn|licen[cs]e|code|` +
	`(?:\b|_)(?:pin|pat|pw|otp|jwt)(?:\b|_)`

var (
	secretName2     = regexp.MustCompile(`(?i)` + secretWords2)
	shortFlag2      = regexp.MustCompile(`^-[pPktHu]$`)
	userInfo2       = regexp.MustCompile(`://[^/\s]*@`)
	queryParameter2 = regexp.MustCompile(`(?i)([?&][^=&]*(?:` + secretWords2 + `)[^=&]*=)[^&]*`)
	assignment2     = regexp.MustCompile(`(?is)((?:` + secretWords2 + `)[\w.-]*["']?\s*[=: ]).*`)
)

func argsForVersion2(args []string) []string {
	cleaned := make([]string, len(args))
	for i, arg := range args {
		cleaned[i] = textForVersion2(arg)
		if i == 0 || strings.HasPrefix(arg, "--") {
			continue
		}
		flag := args[i-1]
		takesSecret := strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && secretName2.MatchString(flag)
		if takesSecret || shortFlag2.MatchString(flag) {
			cleaned[i] = ""
		}
	}
	return cleaned
}

func variableForVersion2(name, value string) string {
	if secretName2.MatchString(name) {
		return name
	}
	return name + "=" + textForVersion2(value)
}

// textForVersion2 takes the credentials out of a URL, or out of text such as "--token=x".
func textForVersion2(s string) string {
	s = userInfo2.ReplaceAllString(s, "://")
	if strings.HasPrefix(s, "http://") || strings.HasPrefix(s, "https://") {
		return queryParameter2.ReplaceAllString(s, "$1")
	}
	return assignment2.ReplaceAllString(s, "$1")
}
