// Package deflate compresses text that stays in memory for long, and is seldom read.
package deflate

import (
	"bytes"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
)

// level is the highest that is several times quicker than the standard library's default, for much the same size.
const level = 6

// Text is compressed. The zero value is empty.
type Text struct {
	compressed string
	size       int
}

var (
	writers = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, level) // Only a bad level is an error.
		return w
	}}
	readers = sync.Pool{New: func() any { return flate.NewReader(nil) }}
)

// Compress does not keep data.
func Compress(data []byte) Text {
	var compressed bytes.Buffer
	w, _ := writers.Get().(*flate.Writer)
	defer writers.Put(w)
	w.Reset(&compressed)
	_, _ = w.Write(data) // A buffer takes every write.
	_ = w.Close()
	return Text{compressed: compressed.String(), size: len(data)}
}

// Bytes returns a new copy of what was compressed.
func (t Text) Bytes() []byte {
	if t.size == 0 {
		return nil
	}
	r, _ := readers.Get().(io.Reader)
	defer readers.Put(r)
	resetter, _ := r.(flate.Resetter)
	// Compress wrote the text, so reading it cannot fail.
	_ = resetter.Reset(strings.NewReader(t.compressed), nil)
	data := make([]byte, t.size)
	_, _ = io.ReadFull(r, data)
	return data
}

// Len returns the length of Bytes.
func (t Text) Len() int { return t.size }

// Memory returns the bytes that the text takes as it is.
func (t Text) Memory() int { return len(t.compressed) }
