package tmpltype

import (
	"cmp"
	"fmt"
	"slices"
	"text/template/parse"
)

// compare evaluates eq, ne, lt, le, gt and ge.
func (r *run) compare(c call, args []*value) (*value, error) {
	if c.name != "eq" && c.name != "ne" {
		holds, err := r.ordered(c, args[0], args[1])
		return r.constant(holds), err
	}
	r.noteUnknownWords(c, args)
	for _, other := range args[1:] {
		same, err := r.equal(c, args[0], other)
		if err != nil {
			return nil, err
		}
		if same {
			return r.constant(c.name == "eq"), nil
		}
	}
	return r.constant(c.name == "ne"), nil
}

func (r *run) equal(c call, a, b *value) (bool, error) {
	switch {
	case a.Kind == Any || b.Kind == Any:
		return r.guess(a, b), nil
	case a.isNil() || b.isNil():
		return (a.isNil() || a.Size == NilMap) && (b.isNil() || b.Size == NilMap), nil
	case a.Kind == Map && b.Kind == Map && (a.Size == NilMap || b.Size == NilMap):
		return a.Size == b.Size, nil
	case a.Kind != b.Kind || a.Kind == List || a.Kind == Map:
		return false, incomparable(c, a, b)
	case a.Constant != nil && b.Constant != nil:
		return a.Constant == b.Constant, nil
	case a.Constant != nil:
		return r.equalsConstant(b, a.Constant), nil
	case b.Constant != nil:
		return r.equalsConstant(a, b.Constant), nil
	default:
		return r.guess(a, b), nil
	}
}

// equalsConstant chooses whether a value is a constant of its kind, and has the value remember it.
func (r *run) equalsConstant(v *value, constant any) bool {
	if constant == false || constant == 0 || constant == 0.0 || constant == "" {
		return !r.isTrue(v)
	}
	if constant == true {
		return r.isTrue(v)
	}
	r.spend(len(v.differsFrom) / 8)
	if v.decided && !v.truthy || slices.Contains(v.differsFrom, constant) {
		return false
	}
	r.unlikely = r.unlikely || v.untracked
	if r.either() {
		v.Constant = constant
		return true
	}
	v.differsFrom = append(v.differsFrom, constant)
	return false
}

// guess chooses the result of a comparison. A second comparison of one value may
// contradict the first, so the path is then unlikely.
func (r *run) guess(operands ...*value) bool {
	for _, v := range operands {
		if v.Constant == nil && !v.isNil() {
			r.unlikely = r.unlikely || v.compared || v.untracked
			v.compared = true
		}
	}
	return r.either()
}

func (r *run) ordered(c call, a, b *value) (bool, error) {
	unordered := func(v *value) bool { return v.isNil() || v.Kind == Bool || v.Kind == List || v.Kind == Map }
	if unordered(a) || unordered(b) || a.Kind != b.Kind && a.Kind != Any && b.Kind != Any {
		return false, incomparable(c, a, b)
	}
	order, known := knownOrder(a, b)
	if !known {
		return r.guess(a, b), nil
	}
	switch c.name {
	case "lt":
		return order < 0, nil
	case "le":
		return order <= 0, nil
	case "gt":
		return order > 0, nil
	default:
		return order >= 0, nil
	}
}

func knownOrder(a, b *value) (order int, known bool) {
	switch {
	case a.positive && b.Constant == 0:
		return 1, true
	case b.positive && a.Constant == 0:
		return -1, true
	case a.Constant == nil || b.Constant == nil:
		return 0, false
	case a.Kind == Int:
		return compareAs[int](a, b), true
	case a.Kind == Float:
		return compareAs[float64](a, b), true
	default:
		return compareAs[string](a, b), true
	}
}

func compareAs[T cmp.Ordered](a, b *value) int {
	x, _ := a.Constant.(T)
	y, _ := b.Constant.(T)
	return cmp.Compare(x, y)
}

func incomparable(c call, a, b *value) *Failure {
	f := fail(c.node, fmt.Sprintf("%s cannot compare %s with %s", c.name, a.Kind, b.Kind), a, b)
	f.MixesNumbers = a.Kind == Int && b.Kind == Float || a.Kind == Float && b.Kind == Int
	return f
}

// noteUnknownWords notes each string constant that is compared with a value which is never that word.
func (r *run) noteUnknownWords(c call, args []*value) {
	i := slices.IndexFunc(args, func(v *value) bool { return v.Vocabulary != nil })
	if i < 0 {
		return
	}
	vocabulary := args[i].Vocabulary
	for _, node := range c.args {
		word, isString := node.(*parse.StringNode)
		if !isString || slices.Contains(vocabulary.Words, word.Text) {
			continue
		}
		// To rule out a real word that cannot occur here, or to list it among others, is only cautious.
		cautious := slices.Contains(vocabulary.Others, word.Text) && (c.name == "ne" || len(args) > 2)
		if !cautious {
			r.note(UnknownWord, word, args[i])
		}
	}
}
