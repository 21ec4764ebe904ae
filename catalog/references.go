package catalog

import (
	"bytes"
	"net/url"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/xeipuuv/gojsonpointer"

	"vmcp-guard.dev/vmcp-guard/internal/jsonutil"
)

// referencesOf returns a function that is false for a $ref which surely leads nowhere in a schema.
// It decodes the schema once, when it is first asked.
func referencesOf(schema []byte) func(reference string) bool {
	// A schema may be any JSON.
	document := sync.OnceValue(func() (document any) {
		_ = json.Unmarshal(schema, &document, jsonutil.Lenient) // It is well-formed.
		return document
	})
	namesItsParts := sync.OnceValue(func() bool {
		return bytes.Contains(schema, []byte(`"$id"`)) || bytes.Contains(schema, []byte(`"$anchor"`))
	})
	return func(reference string) bool {
		target, err := url.Parse(reference)
		if err != nil {
			return false
		}
		if namesItsParts() || target.Host == "json-schema.org" {
			return true
		}
		pointer, err := gojsonpointer.NewJsonPointer(target.Fragment)
		if err != nil || !strings.HasPrefix(reference, "#") {
			return false
		}
		_, _, err = pointer.Get(document())
		return err == nil
	}
}
