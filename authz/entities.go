package authz

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/cedar-policy/cedar-go"
	"github.com/go-json-experiment/json/jsontext"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// The entity types of ToolHive's requests.
const (
	clientType  cedar.EntityType = "Client"
	actionType  cedar.EntityType = "Action"
	toolType    cedar.EntityType = "Tool"
	serverType  cedar.EntityType = "MCP"
	backendType cedar.EntityType = "Backend"
)

// entities are those that the author declares.
type entities struct {
	byUID cedar.EntityMap
	// weights holds the work that one use of each entity counts for.
	weights map[cedar.EntityUID]int
	// parents holds those that a group or a server could be in. A request replaces
	// the entities of its caller, its action and its tool, with their parents.
	parents map[cedar.EntityUID]bool
}

func (e *entities) decode(data string) error {
	if data == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(data), &e.byUID); err != nil {
		return err
	}
	e.weights = make(map[cedar.EntityUID]int, len(e.byUID))
	e.parents = map[cedar.EntityUID]bool{}
	for uid, entity := range e.byUID {
		e.weights[uid] = 1 + entity.Parents.Len() + (len(entity.Attributes.MarshalCedar())+len(entity.Tags.MarshalCedar()))/8
		if uid.Type != clientType && uid.Type != actionType && uid.Type != toolType {
			for parent := range entity.Parents.All() {
				e.parents[parent] = true
			}
		}
	}
	return nil
}

// addNamed adds the id of each entity of one type that is declared, or that a declared entity refers to.
func (e *entities) addNamed(entityType string, ids map[string]bool) {
	add := func(uid cedar.EntityUID) {
		if string(uid.Type) == entityType {
			ids[string(uid.ID)] = true
		}
	}
	for uid, entity := range e.byUID {
		add(uid)
		eachEntity(entity.Attributes, add)
		eachEntity(entity.Tags, add)
	}
}

// eachEntity visits the entities in a value, at any depth.
func eachEntity(value cedar.Value, visit func(cedar.EntityUID)) {
	switch v := value.(type) {
	case cedar.EntityUID:
		visit(v)
	case cedar.Set:
		for item := range v.All() {
			eachEntity(item, visit)
		}
	case cedar.Record:
		for member := range v.Values() {
			eachEntity(member, visit)
		}
	}
}

// SameEntities reports whether two sets declare the same entities, in any order and format.
func (s *Set) SameEntities(other *Set) bool {
	return maps.EqualFunc(s.entities.byUID, other.entities.byUID, cedar.Entity.Equal)
}

// scanJSON adds every string in data to found. If data is over a limit, it names that.
// It stops at an error, which decoding reports.
func scanJSON(data string, found map[string]bool) (overLimit string) {
	dec := jsontext.NewDecoder(strings.NewReader(data), jsonutil.Lenient)
	for {
		token, err := dec.ReadToken()
		switch {
		case err != nil:
			return ""
		case dec.StackDepth() > MaxDepth:
			return limitOfDepth
		case token.Kind() != jsontext.KindString:
		case len(token.String()) > MaxLiteralBytes:
			return limitOfLiteral
		default:
			found[token.String()] = true
		}
	}
}

// Actions are those of ToolHive's requests.
var Actions = []string{CallTool, "get_prompt", "read_resource", "list_tools", "list_prompts", "list_resources"}

// CallTool is the action that decides both who may call a tool and who is shown it.
const CallTool = "call_tool"

var resourceTypes = []cedar.EntityType{toolType, "Prompt", "Resource", "FeatureType"}

// canBe reports whether a variable can ever equal an entity, or with within, be in it.
func (s *Set) canBe(variable string, uid cedar.EntityUID, within bool) bool {
	switch variable {
	case Principal:
		return uid.Type == clientType || within && (string(uid.Type) == s.GroupType() || s.entities.parents[uid])
	case Action:
		return uid.Type == actionType && slices.Contains(Actions, string(uid.ID))
	default:
		isParent := uid.Type == serverType || uid.Type == backendType && s.backendParents
		return slices.Contains(resourceTypes, uid.Type) || within && (isParent || s.entities.parents[uid])
	}
}
