// Package secret tells which parts of some settings may be secrets, and leaves them out.
// Snapshots' digests rest on its answers.
package secret

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
)

// A value is taken for a secret by the words of its name.
var (
	// secretAnywhere needs no word of its own, as in PGPASSWORD or SECRETVALUE.
	secretAnywhere = regexp.MustCompile(`secret|token|passw|passphrase|pwd|apikey|cred|cookie|bearer|authoriz|authhead|connstr`)
	secretWord     = regexp.MustCompile(`(?:pass|keys?|auth|authentication|salt|dsn|sessionid|passcode)\b|code$|` +
		`\b(?:pin|pat|pw|otp|totp|jwt|sig|signature|hmac|session|private|headers?|conn|connection|licen[cs]e)\b`)
	// harmlessName is that of a setting about secrets, such as AUTH_MODE or --no-auth.
	harmlessName = regexp.MustCompile(`^(?:no|enable|disable|skip|max)\b|` +
		`\b(?:mode|type|kind|method|provider|level|roles?|scopes?|tools?|toolsets?|features?|enabled|disabled|policy|profile|` +
		`name|file|path|dir|host|region|version|limit|ttl|timeout)$`)
	// switchValue turns something on or off, and is no secret under any name.
	switchValue = regexp.MustCompile(`(?i)^["']?(?:true|false|yes|no|on|off|enabled?|disabled?|none|all|[01yn]|r[ow]|read|write|read[-_]?(?:only|write)|allow|deny|full)["']?[,;}]*$`)
	// secretShortFlag often stands for a password, a key, a token, a header or a user.
	secretShortFlag = regexp.MustCompile(`^-[pPktHu]$`)
	nameWord        = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	plainName       = regexp.MustCompile(`^[\w.-]+$`)
	userInfo        = regexp.MustCompile(`://[^/\s]*@`)
	// assignment is the start of NAME=VALUE or NAME:VALUE, within a word.
	assignment = regexp.MustCompile(`([\w.-]+)["']?[=:]`)
	// queryParameter is one NAME=VALUE of a URL.
	queryParameter = regexp.MustCompile(`[?&#;][^?&#;=]+=[^&]*`)
	// nextSetting is a word that ends the value before it.
	nextSetting = regexp.MustCompile(`^--?[A-Za-z]|^["']?[\w.-]+["']?(?:=[^=]|:$)`)
	looseEquals = regexp.MustCompile(`\s+=\s*`)
)

// IsName reports whether a value of that name may be a secret.
func IsName(name string) bool {
	words := strings.ToLower(strings.Join(nameWord.FindAllString(name, -1), " "))
	joined := strings.ReplaceAll(words, " ", "")
	// In APIKey, the capitals do not tell where a word starts.
	isSecret := secretWord.MatchString(words) || secretWord.MatchString(joined) || secretAnywhere.MatchString(joined)
	return secretShortFlag.MatchString(name) || isSecret && !harmlessName.MatchString(words)
}

func isSecret(name, value string) bool { return IsName(name) && !switchValue.MatchString(value) }

// Blank blanks the secrets in some decoded JSON, which stands under a name.
func Blank(name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			value[key] = Blank(nameFor(key, value), inner)
		}
	case []any:
		flag := name
		for i, item := range value {
			arg, _ := item.(string)
			if strings.HasPrefix(arg, "--") {
				flag = name
			}
			value[i] = Blank(flag, item)
			flag = name
			if strings.HasPrefix(arg, "-") && plainName.MatchString(arg) {
				flag = arg
			}
		}
	case string:
		if isSecret(name, value) {
			return ""
		}
		return BlankText(value)
	case float64:
		if isSecret(name, fmt.Sprint(value)) {
			return ""
		}
	}
	return value
}

// nameFor returns the name that tells whether the value of a key is a secret.
func nameFor(key string, fields map[string]any) string {
	switch name, _ := fields["name"].(string); {
	case name != "" && key == "value":
		return name
	case name != "" && key == "key":
		return "" // It says where a Secret or a ConfigMap has the value.
	default:
		return key
	}
}

// BlankText blanks the secrets in a command line, a URL or a piece of configuration.
// A secret's end is not known, so it is taken to last until the next flag or setting.
func BlankText(s string) string {
	var fields map[string]any
	if json.Unmarshal([]byte(s), &fields) == nil && fields != nil {
		data, _ := json.Marshal(Blank("", fields), json.Deterministic(true))
		return string(data)
	}
	var kept []string
	// awaited is set right after a secret's name, and inSecret from there to its end.
	var awaited, inSecret bool
	for word := range strings.FieldsSeq(looseEquals.ReplaceAllString(s, "=")) {
		switch {
		case awaited && switchValue.MatchString(word):
			kept = append(kept, word)
			awaited, inSecret = false, false
		case awaited && !strings.HasPrefix(word, "--"), inSecret && !nextSetting.MatchString(word):
			awaited = false
		default:
			shown, hasSecret := wordWithoutSecret(word)
			kept = append(kept, shown)
			inSecret = hasSecret
			awaited = hasSecret && shown == word
		}
	}
	return strings.Join(kept, " ")
}

// wordWithoutSecret cuts a word off after the name of a secret, and reports whether it has one.
func wordWithoutSecret(word string) (shown string, hasSecret bool) {
	before, url, isURL := strings.Cut(userInfo.ReplaceAllString(word, "://"), "://")
	for _, match := range assignment.FindAllStringSubmatchIndex(before, -1) {
		if isSecret(before[match[2]:match[3]], before[match[1]:]) {
			return before[:match[1]], true
		}
	}
	if !isURL {
		name := strings.Trim(word, `"'`)
		return word, plainName.MatchString(name) && IsName(name)
	}
	return before + "://" + queryParameter.ReplaceAllStringFunc(url, parameterWithoutSecret), false
}

func parameterWithoutSecret(parameter string) string {
	shown, _ := wordWithoutSecret(parameter)
	return shown
}
