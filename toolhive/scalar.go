package toolhive

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Scalar is a string that may have been written as a number. The vmcp command
// takes either in a configuration file, and the operator takes only a string.
// +kubebuilder:validation:Type=string
type Scalar struct {
	Text string `json:"-"`
	// Written is false if the field is absent or null.
	Written bool `json:"-"`
	// Unquoted is set for a number.
	Unquoted bool `json:"-"`
}

var errNotScalar = errors.New("neither a string nor a number")

// UnmarshalJSONFrom reads a string, a number or null.
func (s *Scalar) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	kind := dec.PeekKind()
	if kind == jsontext.KindNull {
		return dec.SkipValue()
	}
	if kind != jsontext.KindString && kind != jsontext.KindNumber {
		return errors.Join(dec.SkipValue(), errNotScalar)
	}
	token, err := dec.ReadToken()
	*s = Scalar{Text: token.String(), Written: true, Unquoted: kind == jsontext.KindNumber}
	return err
}

// A Duration is a length of time as it was written, such as "30s". It may not parse.
// +kubebuilder:validation:Type=string
type Duration struct {
	Scalar `json:"-"`
}

// A Period is the Duration of a rate limit. The vmcp command reads it from a
// configuration file only as a mapping, such as {duration: 1m}.
// +kubebuilder:validation:Type=string
type Period struct {
	Duration Duration `json:"-"`
	// InMapping is set if it was written as a mapping.
	InMapping bool `json:"-"`
}

// UnmarshalJSONFrom reads either form.
func (p *Period) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	p.InMapping = dec.PeekKind() == jsontext.KindBeginObject
	if !p.InMapping {
		return json.UnmarshalDecode(dec, &p.Duration)
	}
	var mapping struct {
		Duration Duration `json:"duration"`
	}
	err := json.UnmarshalDecode(dec, &mapping)
	p.Duration = mapping.Duration
	return err
}

// Value returns the length of time. It is false if none was written, or if that does not parse.
func (d Duration) Value() (time.Duration, bool) {
	length, err := time.ParseDuration(d.Text)
	return length, err == nil
}

var amountAndUnit = regexp.MustCompile(`^ *(\d{1,6}(?:\.\d{1,3})?) *([a-zA-Z]*) *$`)

// spokenUnits maps the ways in which people write a unit to a multiple of one that ToolHive knows.
var spokenUnits = []struct {
	pattern  *regexp.Regexp
	multiple float64
	unit     string
}{
	{regexp.MustCompile(`^(?i:ms|millis|milliseconds?)$`), 1, "ms"},
	{regexp.MustCompile(`^(?i:|s|secs?|seconds?)$`), 1, "s"},
	{regexp.MustCompile(`^(m|(?i:mins?|minutes?))$`), 1, "m"},
	{regexp.MustCompile(`^(?i:h|hrs?|hours?)$`), 1, "h"},
	{regexp.MustCompile(`^(?i:d|days?)$`), 24, "h"},
	{regexp.MustCompile(`^(?i:w|weeks?)$`), 7 * 24, "h"},
}

// Correction returns what was meant, such as "30s" for 30 and "24h" for 1d, or "" if that is not plain.
func (d Duration) Correction() string {
	match := amountAndUnit.FindStringSubmatch(d.Text)
	if match == nil {
		return ""
	}
	amount, _ := strconv.ParseFloat(match[1], 64)
	if match[2] == "" && amount >= 1000 && strings.HasSuffix(match[1], "000") {
		return "" // It may as well be milliseconds.
	}
	for _, spoken := range spokenUnits {
		if !spoken.pattern.MatchString(match[2]) {
			continue
		}
		corrected := strconv.FormatFloat(amount*spoken.multiple, 'f', -1, 64) + spoken.unit
		if _, err := time.ParseDuration(corrected); err == nil {
			return corrected
		}
	}
	return ""
}
