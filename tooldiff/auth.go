package tooldiff

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
	"vmcp-guard.dev/vmcp-guard/internal/text"
	"vmcp-guard.dev/vmcp-guard/toolhive"
)

// IncomingAuth is how a vMCP authenticates its callers.
type IncomingAuth struct {
	Type string `json:"type"`
	// ConfigRef is how a VirtualMCPServer gives its OIDC settings.
	ConfigRef toolhive.OIDCConfigRef `json:"oidcConfigRef"`
	// Inline is how a configuration file of the vmcp command gives them.
	Inline struct {
		Issuer   string   `json:"issuer"`
		Audience string   `json:"audience"`
		Scopes   []string `json:"scopes"`
	} `json:"oidc"`
}

// IncomingAuthOf reads the authentication that ToolHive would apply to a vMCP. It goes to the
// JSON, because the typed spec lacks a standalone file's OIDC settings, and stops at any malformed value.
func IncomingAuthOf(v *toolhive.VirtualMCPServer) IncomingAuth {
	var spec struct {
		IncomingAuth IncomingAuth `json:"incomingAuth"`
		Config       struct {
			IncomingAuth IncomingAuth `json:"incomingAuth"`
		} `json:"config"`
	}
	// A value of the wrong type is a finding of the rules. What was read up to it is kept.
	_ = json.Unmarshal(v.Manifest().Spec(), &spec, jsonutil.Lenient)
	if v.Standalone {
		return spec.Config.IncomingAuth
	}
	return spec.IncomingAuth // The operator overwrites config.incomingAuth with this.
}

// CompareAuth returns the changes to who may connect.
func CompareAuth(before, after IncomingAuth) []Change {
	var changes []Change
	compare := func(grade Grade, field, was, now string) {
		if was != now {
			changes = append(changes, Change{Type: Authentication, Grade: grade, Detail: fromToWithoutCredentials(field, was, now), topic: field})
		}
	}
	wasType, nowType := cmp.Or(before.Type, toolhive.AuthAnonymous), cmp.Or(after.Type, toolhive.AuthAnonymous)
	switch {
	case wasType == toolhive.AuthOIDC && nowType == toolhive.AuthOIDC:
		// Tokens that worked are refused, and others are accepted in their place.
		compare(Breaking, "oidcConfigRef.name", before.ConfigRef.Name, after.ConfigRef.Name)
		compare(Breaking, "oidcConfigRef.audience", before.ConfigRef.Audience, after.ConfigRef.Audience)
		compare(Breaking, "oidc.issuer", before.Inline.Issuer, after.Inline.Issuer)
		compare(Breaking, "oidc.audience", before.Inline.Audience, after.Inline.Audience)
		// These only tell clients which token to ask for.
		compare(Compatible, "oidcConfigRef.resourceUrl", before.ConfigRef.ResourceURL, after.ConfigRef.ResourceURL)
		compare(Compatible, "oidcConfigRef.scopes", asSet(before.ConfigRef.Scopes), asSet(after.ConfigRef.Scopes))
		compare(Compatible, "oidc.scopes", asSet(before.Inline.Scopes), asSet(after.Inline.Scopes))
	case wasType == toolhive.AuthOIDC:
		compare(LessSafe, "type", wasType, nowType)
		changes[0].Detail += ", so callers need no token"
	case nowType == toolhive.AuthOIDC:
		compare(Breaking, "type", wasType, nowType)
		changes[0].Detail += ", so callers need a token"
	default:
		compare(Compatible, "type", wasType, nowType)
	}
	return changes
}

func fromToWithoutCredentials(field, before, after string) string {
	key := field[strings.LastIndex(field, ".")+1:]
	was, wasShown := withoutCredentials(before, key)
	now, isShown := withoutCredentials(after, key)
	if !wasShown || !isShown || was == now {
		return "changes " + field
	}
	return fromTo(field, quoteIfSet(was), quoteIfSet(now))
}

func asSet(scopes []string) string {
	return strings.Join(text.Distinct(scopes), " ")
}

func quoteIfSet(value string) string {
	if value == "" {
		return ""
	}
	return text.Quote(value)
}
