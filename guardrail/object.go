package guardrail

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

var (
	serverType = cel.ObjectType("guardrail.Server", traits.IndexerType, traits.FieldTesterType)
	toolType   = cel.ObjectType("guardrail.Tool", traits.IndexerType, traits.FieldTesterType)
)

// An object is a Server or a Tool as a value of CEL's. It charges its run for what is read of it.
type object struct {
	// fields is a *Server or a *Tool.
	fields any
	run    *run
}

func (o *object) field(position int) any {
	value := reflect.ValueOf(o.fields).Elem().Field(position).Interface()
	o.run.charge(stepsToRead(value))
	return value
}

// Get implements traits.Indexer. CEL reads a field by its name after "dyn" or ".?".
func (o *object) Get(name ref.Val) ref.Val {
	position, found := positionOf(reflect.TypeOf(o.fields).Elem(), name)
	if !found {
		return types.NewErr("no such field: %v", name)
	}
	return types.DefaultTypeAdapter.NativeToValue(o.field(position))
}

// IsSet implements traits.FieldTester.
func (o *object) IsSet(name ref.Val) ref.Val {
	position, found := positionOf(reflect.TypeOf(o.fields).Elem(), name)
	if !found {
		return types.NewErr("no such field: %v", name)
	}
	return types.Bool(o.has(position))
}

func (o *object) has(position int) bool { return !reflect.ValueOf(o.field(position)).IsZero() }

func positionOf(goType reflect.Type, name ref.Val) (position int, found bool) {
	for field := range goType.Fields() {
		if name == types.String(field.Tag.Get("cel")) {
			return field.Index[0], true
		}
	}
	return 0, false
}

// Equal implements ref.Val. No two tools of a vMCP are alike in every field, so an object equals only itself.
func (o *object) Equal(other ref.Val) ref.Val {
	o.run.charge(1)
	same, ok := other.(*object)
	return types.Bool(ok && same.fields == o.fields)
}

// Type implements ref.Val.
func (o *object) Type() ref.Type {
	if _, isTool := o.fields.(*Tool); isTool {
		return toolType
	}
	return serverType
}

// Value implements ref.Val.
func (o *object) Value() any { return o }

// ConvertToNative implements ref.Val.
func (o *object) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("a %s cannot be converted to %s", o.Type().TypeName(), to)
}

// ConvertToType implements ref.Val.
func (o *object) ConvertToType(to ref.Type) ref.Val {
	if own, ok := o.Type().(ref.Val); ok && to == types.TypeType {
		return own
	}
	return types.NewErr("a %s cannot be converted to %s", o.Type().TypeName(), to.TypeName())
}

// An objectProvider takes the types of fields from the Go structs, and their values from objects.
type objectProvider struct{ types.Provider }

// readObjects is an option of an environment. It must follow the one that declares Server and Tool.
func readObjects(env *cel.Env) (*cel.Env, error) {
	return cel.CustomTypeProvider(objectProvider{env.CELTypeProvider()})(env)
}

// FindStructFieldType implements types.Provider.
func (p objectProvider) FindStructFieldType(typeName, fieldName string) (*types.FieldType, bool) {
	fieldType, found := p.Provider.FindStructFieldType(typeName, fieldName)
	goType := map[string]reflect.Type{serverType.TypeName(): reflect.TypeFor[Server](), toolType.TypeName(): reflect.TypeFor[Tool]()}[typeName]
	if !found || goType == nil {
		return fieldType, found
	}
	position, found := positionOf(goType, types.String(fieldName))
	return fieldAt(position, fieldType.Type), found
}

func fieldAt(position int, celType *types.Type) *types.FieldType {
	return &types.FieldType{
		Type: celType,
		IsSet: func(target any) bool {
			o, ok := target.(*object)
			return ok && o.has(position)
		},
		GetFrom: func(target any) (any, error) {
			o, ok := target.(*object)
			if !ok {
				return nil, errors.New("only server, tool and the items of tools have fields")
			}
			return o.field(position), nil
		},
	}
}
