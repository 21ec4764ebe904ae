// Package yamlfile parses YAML and JSON files as kubectl does, within limits, and
// remembers where each field was written.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A File says where some text comes from.
type File struct {
	// Name is the path by which the user knows it.
	Name string
	// RealPath is its one name on the disk. It is empty for a stream.
	RealPath string
}

// A Position is a place in a file. Line and Column count from 1, and are 0 if unknown.
type Position struct {
	File   string `json:"file,omitzero"`
	Line   int    `json:"line,omitzero"`
	Column int    `json:"column,omitzero"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
}

// After returns the position after some text that starts at p.
func (p Position) After(text []byte) Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		p.Line += bytes.Count(text, []byte("\n"))
		p.Column = 1
		text = text[last+1:]
	}
	p.Column += utf8.RuneCount(text)
	return p
}

// An Error is a fault in a file.
type Error struct {
	Position
	Problem string
}

func (e *Error) Error() string { return e.String() + ": " + e.Problem }

// Errorf returns an *Error at a position.
func Errorf(at Position, format string, args ...any) error {
	return &Error{at, fmt.Sprintf(format, args...)}
}

// ErrorIn places an error in a file, unless it has a place already.
func ErrorIn(path string, err error) *Error {
	if placed, ok := errors.AsType[*Error](err); ok {
		return placed
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &Error{Position{File: filepath.ToSlash(path)}, err.Error()}
}

// ReadFile returns the text of a file or a pipe that the user named.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, ErrorIn(path, err)
	}
	defer func() { _ = file.Close() }()
	return Read(path, file)
}

// Read returns the text of a stream, up to the limit on a file.
func Read(name string, stream io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(stream, MaxFileBytes+1))
	if len(data) > MaxFileBytes {
		err = ErrTooLarge
	}
	if err != nil {
		return nil, ErrorIn(name, err)
	}
	return Decode(data), nil
}

const byteOrderMark = "\ufeff"

// Decode turns a file's bytes into UTF-8, as kubectl does.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // It replaces what is not valid.
	return text
}

// EditDocuments replaces some documents of a file, whose indexes are in ascending order.
// All other bytes stay as they are, and so does the encoding.
func EditDocuments(file File, data []byte, indexes []int, edit func(index int, text []byte) ([]byte, error)) ([]byte, error) {
	var order unicode.Endianness
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		order = unicode.LittleEndian
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		order = unicode.BigEndian
	default:
		text := bytes.TrimPrefix(data, []byte(byteOrderMark))
		edited, err := editText(file, text, indexes, edit)
		return slices.Concat(data[:len(data)-len(text)], edited), err
	}
	edited, err := editText(file, Decode(data), indexes, edit)
	if err != nil {
		return nil, err
	}
	return unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(edited)
}

func editText(file File, text []byte, indexes []int, edit func(int, []byte) ([]byte, error)) ([]byte, error) {
	documents, err := split(file.Name, text)
	if err != nil {
		return nil, err
	}
	var result []byte
	copied := 0
	for _, index := range indexes {
		if index >= len(documents) {
			return nil, fmt.Errorf("%s changed while it was being edited", file.Name)
		}
		start := documents[index].offset
		end := start + len(documents[index].text)
		edited, err := edit(index, text[start:end])
		if err != nil {
			return nil, err
		}
		result = append(result, text[copied:start]...)
		result = append(result, edited...)
		copied = end
	}
	return append(result, text[copied:]...), nil
}
