package manifest

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// decodeText turns a file's bytes into UTF-8, as kubectl does.
func decodeText(data []byte) ([]byte, error) {
	if utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte(byteOrderMark)), nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

func fileError(path string, err error) error {
	if placed, ok := errors.AsType[*Error](err); ok {
		return placed
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &Error{Position{File: filepath.ToSlash(path)}, err.Error()}
}

// textOf returns the text of a regular file. It opens nothing else, since a pipe could block for ever.
func (r *reader) textOf(n *node) ([]byte, error) {
	switch {
	case n.text != nil:
		return n.text, nil
	case n.err != nil:
		return nil, n.err
	case n.isDir():
		return nil, errors.New("it is a directory")
	case !n.info.Mode().IsRegular():
		return nil, errNotRegular
	case n.info.Size() > maxFileBytes:
		return nil, errTooLarge
	}
	if changed := r.Changes.content(n.realPath); changed != nil {
		return decodeText(changed)
	}
	if n.info.Size() == 0 {
		return nil, nil // The files of /proc have no size, and some of them never end.
	}
	data, err := os.ReadFile(n.realPath)
	if err != nil {
		return nil, err
	}
	return decodeText(data)
}

// sourcesOf returns those mappings of a file that may be of use.
func (r *reader) sourcesOf(n *node) ([]*source, error) {
	if n.sources != nil {
		return n.sources, nil
	}
	text, err := r.textOf(n)
	if err != nil {
		return nil, fileError(n.path, err)
	}
	n.sources, err = parse(n, text, func(chunk []byte) bool { return contentOf(chunk) != 0 })
	return n.sources, err
}

func (r *reader) readFile(n *node, from origin, how arrival) error {
	n.read = true
	text, err := r.textOf(n)
	if how == named && errors.Is(err, errNotRegular) {
		text, err = ReadFile(n.realPath)
	}
	if err != nil {
		return fileError(n.path, err)
	}
	return r.readData(r.newUnit(from), n, text, how)
}

func (r *reader) readData(u *unit, file *node, data []byte, how arrival) error {
	text, err := decodeText(data)
	if err != nil {
		return fileError(file.path, err)
	}
	if bytes.HasPrefix(text, []byte(gitCryptHeader)) {
		r.note("%s is encrypted, and was not checked.", file.shown())
		return nil
	}
	var sources []*source
	if how == walked {
		sources, err = r.sourcesOf(file)
	} else {
		sources, err = parse(file, text, func([]byte) bool { return true })
	}
	if err != nil && how == walked && !objectHeader.Match(text) {
		r.note("%v. It has no ToolHive object, and was skipped.", err)
		return nil
	}
	if err != nil {
		return err
	}
	for _, s := range sources {
		d := &Document{Named: how == named, json: s.json, sources: func() []*source { return []*source{s} }}
		if err := r.add(u, d, s.head, how); err != nil {
			return err
		}
	}
	return r.finish(u)
}
