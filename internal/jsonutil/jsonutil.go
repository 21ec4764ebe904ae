// Package jsonutil holds the JSON options and helpers that every reader shares.
package jsonutil

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient makes decoding accept what most JSON parsers do, the vMCP's among them.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// EachMember reads a JSON object, calling read with each key. Read must consume the key's value.
func EachMember(dec *jsontext.Decoder, read func(key string) error) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for {
		key, err := dec.ReadToken()
		if err != nil || key.Kind() == '}' {
			return err
		}
		if err := read(key.String()); err != nil {
			return err
		}
	}
}

// EachItem reads a JSON array, calling read with each position. Read must consume the item.
func EachItem(dec *jsontext.Decoder, read func(index int) error) error {
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for i := 0; dec.PeekKind() != ']'; i++ {
		if err := read(i); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}
