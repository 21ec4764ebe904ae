package authz

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/cedar-policy/cedar-go"
)

// Claims are those of a caller's token. A claim may hold any JSON, so its value has no more exact type than any.
type Claims map[string]any

// ParseClaims reads a JSON object of claims.
func ParseClaims(data string) (Claims, error) {
	var claims Claims
	if json.Unmarshal([]byte(data), &claims) != nil || claims == nil {
		return nil, errors.New(`claims must be a JSON object, such as {"sub": "ada", "groups": ["dev"]}`)
	}
	if claims.subject() == "" {
		return nil, errors.New(`claims must have a string "sub", since ToolHive lets no token without one call anything`)
	}
	return claims, nil
}

// anonymousClaims are those that ToolHive makes up where it authenticates nobody.
func anonymousClaims() Claims {
	now := time.Now()
	return Claims{
		"sub": "anonymous", "name": "Anonymous User", "email": "anonymous@localhost", "iss": "toolhive-local", "aud": "toolhive",
		"iat": now.Unix(), "nbf": now.Unix(), "exp": now.Add(24 * time.Hour).Unix(),
	}
}

// A caller is what Cedar is told of one. It is never modified.
type caller struct {
	principal cedar.Entity
	// claimStrings are those that the caller's claims could compare a tool's name with.
	claimStrings map[string]bool
}

func newCaller(claims Claims, source *Source, nestedClaims bool) *caller {
	c := &caller{claimStrings: map[string]bool{"call": true, "tool": true, CallTool: true}}
	var groups []cedar.EntityUID
	for _, group := range claims.groups(source.GroupClaimName, source.RoleClaimName) {
		groups = append(groups, cedar.NewEntityUID(cedar.EntityType(source.GroupType()), cedar.String(group)))
	}
	c.principal = cedar.Entity{
		UID:        cedar.NewEntityUID(clientType, cedar.String(claims.subject())),
		Parents:    cedar.NewEntityUIDSet(groups...),
		Attributes: claimConverter{nested: nestedClaims, strings: c.claimStrings}.attributes(claims),
	}
	return c
}

func (c Claims) subject() string {
	subject, _ := c["sub"].(string)
	return subject
}

// groups returns the caller's groups, from the first claim that is a list, and its roles.
func (c Claims) groups(groupClaim, roleClaim string) []string {
	roles, _ := c.list(roleClaim)
	for _, name := range []string{groupClaim, "groups", "roles", "cognito:groups"} {
		if groups, isList := c.list(name); isList {
			return append(groups, roles...)
		}
	}
	return roles
}

// list returns the strings in a claim. A name that no claim has is tried as a path with dots.
func (c Claims) list(name string) (items []string, isList bool) {
	value, found := c[name]
	if !found {
		value = map[string]any(c)
		for key := range strings.SplitSeq(name, ".") {
			object, _ := value.(map[string]any)
			value = object[key]
		}
	}
	values, isList := value.([]any)
	if name == "" || !isList {
		return nil, false
	}
	for _, item := range values {
		if text, ok := item.(string); ok {
			items = append(items, text)
		}
	}
	return items, true
}

// maxClaimDepth is how many lists and objects may hold a value that ToolHive shows to Cedar.
const maxClaimDepth = 10

// A claimConverter turns claims into Cedar's values, and notes every string in them.
type claimConverter struct {
	// nested is false for a release that drops objects, and lists within lists.
	nested  bool
	strings map[string]bool
}

func (c claimConverter) attributes(claims Claims) cedar.Record {
	attributes := cedar.RecordMap{}
	for name, claim := range claims {
		if value := c.convert(claim, 0); value != nil {
			attributes[cedar.String(ClaimPrefix+name)] = value
		}
	}
	return cedar.NewRecord(attributes)
}

// convert returns nil for a value that ToolHive drops.
func (c claimConverter) convert(claim any, depth int) cedar.Value {
	if depth > maxClaimDepth {
		return nil
	}
	switch v := claim.(type) {
	case string:
		c.strings[v] = true
		return cedar.String(v)
	case bool:
		return cedar.Boolean(v)
	case int64:
		return cedar.Long(v)
	case float64:
		if decimal, err := cedar.NewDecimalFromFloat(v); err == nil {
			return decimal
		}
	case []any:
		if c.nested || depth == 0 {
			return c.convertList(v, depth+1)
		}
	case map[string]any:
		if c.nested {
			return c.convertObject(v, depth+1)
		}
	}
	return nil
}

func (c claimConverter) convertList(list []any, depth int) cedar.Set {
	var values []cedar.Value
	for _, item := range list {
		if value := c.convert(item, depth); value != nil {
			values = append(values, value)
		}
	}
	return cedar.NewSet(values...)
}

func (c claimConverter) convertObject(object map[string]any, depth int) cedar.Record {
	values := cedar.RecordMap{}
	for name, member := range object {
		if value := c.convert(member, depth); value != nil {
			values[cedar.String(name)] = value
		}
	}
	return cedar.NewRecord(values)
}
