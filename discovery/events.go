package discovery

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"
)

// An event is one server-sent event.
type event struct {
	name string
	data []byte
}

// isMessage is false for a priming event, which has only an id, and for a keep-alive.
func (e event) isMessage() bool {
	return (e.name == "" || e.name == "message") && len(bytes.TrimSpace(e.data)) > 0
}

// A resumePoint says where and when a stream that has ended may be taken up again.
type resumePoint struct {
	lastID string
	retry  time.Duration
}

// An eventReader reads a stream of server-sent events. The stream's own reader
// must bound its length.
type eventReader struct {
	lines *bufio.Reader
	resumePoint
}

func newEventReader(stream io.Reader, from resumePoint) *eventReader {
	return &eventReader{lines: bufio.NewReader(stream), resumePoint: from}
}

// next returns the next event. It returns io.EOF at the end of the stream.
func (r *eventReader) next() (event, error) {
	var e event
	id := r.lastID
	for {
		line, err := r.lines.ReadBytes('\n')
		if err != nil && err != io.EOF {
			return event{}, err
		}
		line = bytes.TrimRight(line, "\r\n")
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			e.name = string(value)
		case "data":
			e.data = appendLine(e.data, value)
		case "id":
			id = string(value)
		case "retry":
			if millis, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				r.retry = time.Duration(millis) * time.Millisecond
			}
		}
		// Some servers end the stream without the blank line that ends its last event.
		if len(line) == 0 || err == io.EOF {
			r.lastID = id
			if e.data != nil {
				return e, nil
			}
			if err != nil {
				return event{}, err
			}
			e = event{}
		}
	}
}

func appendLine(data, line []byte) []byte {
	if data == nil {
		return line
	}
	return append(append(data, '\n'), line...)
}
