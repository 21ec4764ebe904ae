package guardrail

import (
	"reflect"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
)

const toolTypeName = "guardrail.Tool"

// A toolProvider reads a tool's fields by position. CEL's own searches for the name at
// every read, which is half of the time of an expression that loops over the tools.
type toolProvider struct{ types.Provider }

// readToolsByPosition is an option of an environment. It must follow the one that declares Tool.
func readToolsByPosition(env *cel.Env) (*cel.Env, error) {
	return cel.CustomTypeProvider(toolProvider{env.CELTypeProvider()})(env)
}

// FindStructFieldType implements types.Provider.
func (p toolProvider) FindStructFieldType(typeName, fieldName string) (*types.FieldType, bool) {
	fieldType, found := p.Provider.FindStructFieldType(typeName, fieldName)
	if !found || typeName != toolTypeName {
		return fieldType, found
	}
	for field := range reflect.TypeFor[Tool]().Fields() {
		if field.Tag.Get("cel") == fieldName {
			fieldType.GetFrom = func(tool any) (any, error) {
				return reflect.Indirect(reflect.ValueOf(tool)).Field(field.Index[0]).Interface(), nil
			}
		}
	}
	return fieldType, true
}
