package spec

import (
	"encoding"
	"fmt"
	"iter"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/hangar/hangar/internal/fault"
)

// decode stores the value at p in v, following v's type and f's options. It
// reports what is wrong and goes on. YAML's own guess at a scalar's type is
// never used: text stays as typed, and a number may be in quotes.
func (p place) decode(v reflect.Value, f field) {
	if !p.literal() {
		return
	}
	switch t := v.Type(); {
	case isOptional(t):
		p.decode(v.FieldByName("Value"), f)
		v.FieldByName("Set").SetBool(true)
	case isEither(t) && p.node.Kind == yaml.MappingNode:
		p.decode(v.FieldByName("Map"), f)
	case isEither(t):
		p.decode(v.FieldByName("One"), f)
	case parsesText(t):
		if p.is(yaml.ScalarNode, "text") {
			p.accept(v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(p.node.Value)))
		}
	case t.Kind() == reflect.Struct:
		p.decodeStruct(v, f.fieldsAt(t))
	case t.Kind() == reflect.Slice:
		p.decodeList(v, f)
	case t.Kind() == reflect.Map:
		p.decodeMap(v, f)
	case t.Kind() == reflect.String:
		p.decodeText(v, f)
	case t.Kind() == reflect.Bool:
		p.decodeBool(v)
	default:
		p.decodeNumber(v, f)
	}
}

// literal refuses YAML's anchors, aliases and tags. Each makes a value differ
// from what it seems: the command `! grep x` would lose its "!".
func (p place) literal() bool {
	switch n := p.node; {
	case n.Kind == yaml.AliasNode:
		p.reportf("Write the value out. If the * is part of it, put it in quotes.", "aliases are not allowed")
	case n.Anchor != "":
		p.reportf("Remove it. If the & is part of the value, put the value in quotes.", "anchors and aliases are not allowed")
	case n.Tag == "!" || n.Style&yaml.TaggedStyle != 0 && n.ShortTag() != "!!str":
		p.reportf("If the ! is part of the value, put the value in quotes.", "tags are not allowed")
	default:
		return true
	}
	return false
}

// is reports a value that is not of the kind wanted.
func (p place) is(kind yaml.Kind, wanted string) bool {
	found := p.node.Kind
	if found == kind && !isNull(p.node) {
		return true
	}
	got := map[yaml.Kind]string{yaml.SequenceNode: "a list", yaml.MappingNode: "a map", yaml.ScalarNode: quote(p.node.Value)}[found]
	var suggestion string
	switch {
	case isNull(p.node):
		got, suggestion = "nothing", `Give it a value or remove it. Empty text is "".`
	case kind == yaml.SequenceNode:
		suggestion = `Put each entry on a line that starts with "- ", or write [a, b].`
	case kind == yaml.MappingNode:
		suggestion = `Write one "key: value" on each line, with a space after the colon and no "- " before it.`
	case found == yaml.SequenceNode:
		suggestion = "Write one value, in quotes if it starts with [. For a script of several lines, write | and indent them below it."
	default:
		suggestion = `Write one value, in quotes if it holds ": " or starts with {.`
	}
	p.reportf(suggestion, "expected %s, found %s", wanted, got)
	return false
}

// accept reports err, if there is one, with its hint.
func (p place) accept(err error) bool {
	if err != nil {
		p.reportf(fault.HintOf(err), "%s", err)
	}
	return err == nil
}

// entries yields the places of a map's keys and values, less repeated keys.
func (p place) entries() iter.Seq2[place, place] {
	return func(yield func(key, value place) bool) {
		lines := map[string]int{}
		for pair := range slices.Chunk(p.node.Content, 2) {
			name := pair[0].Value
			key := p.under(name, pair[0])
			switch first, repeated := lines[name]; {
			case !key.literal():
			case key.node.Kind != yaml.ScalarNode:
				place{p.doc, key.node, p.path}.reportf("Put a value that starts with { or [ in quotes.", "a key must be text")
			case key.node.ShortTag() == "!!merge":
				key.reportf("Write the fields out.", "merges and aliases are not allowed")
			case repeated:
				key.reportf("Keep one of them.", "repeated key, on line %d and line %d", first, key.node.Line)
			default:
				lines[name] = key.node.Line
				if !yield(key, p.under(name, pair[1])) {
					return
				}
			}
		}
	}
}

func (p place) decodeStruct(v reflect.Value, fields []field) {
	if f, ok := shortField(fields); ok && p.node.Kind == yaml.ScalarNode && !isNull(p.node) {
		p.decode(v.FieldByIndex(f.index), f)
		return
	}
	if !p.is(yaml.MappingNode, "a map of fields") {
		return
	}
	set := map[string]bool{}
	for key, value := range p.entries() {
		switch f, known := findField(fields, key.node.Value); {
		case !known:
			key.unknown(v, fields)
		case isNull(value.node): // not set, as when all its entries are commented out
		case set[f.name]:
			key.reportf("Keep one of them.", "%s and %s are the same field", f.name, f.alias)
		default:
			set[f.name] = true
			value.decode(v.FieldByIndex(f.index), f)
		}
	}
	for _, f := range fields {
		if f.required && !set[f.name] {
			p.reportf(fmt.Sprintf("Add %s: %s", f.name, strings.ToLower(f.doc[:1])+f.doc[1:]), "%s is missing", f.name)
		}
	}
	if c, ok := v.Addr().Interface().(checker); ok {
		c.check(p)
	}
}

func (p place) unknown(owner reflect.Value, fields []field) {
	if r, ok := owner.Addr().Interface().(refuser); ok {
		if message, suggestion := r.refuse(p.node.Value); message != "" {
			p.reportf(suggestion, "%s", message)
			return
		}
	}
	p.reportf(didYouMean(p.node.Value, fieldNames(fields)), "unknown field")
}

func (p place) decodeList(v reflect.Value, f field) {
	if f.words && p.node.Kind == yaml.ScalarNode {
		if strings.ContainsAny(p.node.Value, "\"'\\$|&;<>`\x00") {
			p.reportf(`Write a list, such as [sh, -c, "SCRIPT"].`, "no shell reads this, so its quotes and signs would not work")
			return
		}
		v.Set(reflect.ValueOf(strings.Fields(p.node.Value)))
		return
	}
	if !p.is(yaml.SequenceNode, "a list") {
		return
	}
	count := len(p.node.Content)
	p.limit(count, f)
	v.Set(reflect.MakeSlice(v.Type(), count, count))
	for i := range count {
		p.item(i).decode(v.Index(i), f)
	}
}

func (p place) decodeMap(v reflect.Value, f field) {
	if !p.is(yaml.MappingNode, "a map") {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for key, value := range p.entries() {
		if f.key != "" && !key.accept(formats[f.key](key.node.Value)) && isNull(value.node) {
			continue // {A=1} is one mistake, not two
		}
		// It takes a written null: in {A: x,y}, y is an entry with no value.
		if p.doc.nullDeletes && isWrittenNull(value.node) {
			continue
		}
		element := reflect.New(v.Type().Elem()).Elem()
		value.decode(element, f)
		v.SetMapIndex(reflect.ValueOf(key.node.Value), element)
	}
	p.limit(v.Len(), f)
}

func (p place) limit(count int, f field) {
	if f.most > 0 && count > f.most {
		p.reportf(fmt.Sprintf("Remove %d.", count-f.most), "has %d entries, and the limit is %d", count, f.most)
	}
}

func (p place) decodeText(v reflect.Value, f field) {
	if !p.is(yaml.ScalarNode, "text") {
		return
	}
	switch text := p.node.Value; {
	case strings.ContainsRune(text, 0):
		p.reportf("Remove it.", "holds a NUL character")
	case f.required && strings.TrimSpace(text) == "":
		p.reportf("Give it a value.", "is empty")
	case f.oneOf != nil && !slices.Contains(f.oneOf, text):
		p.reportf(didYouMean(text, f.oneOf), "unknown value %s", quote(text))
	case f.format == "" || p.accept(formats[f.format](text)):
		v.SetString(text)
	}
}

func (p place) decodeBool(v reflect.Value) {
	if !p.is(yaml.ScalarNode, "true or false") {
		return
	}
	switch strings.ToLower(p.node.Value) {
	case "true", "yes", "on":
		v.SetBool(true)
	case "false", "no", "off":
	default:
		p.reportf("Write true or false.", "expected true or false, found %s", quote(p.node.Value))
	}
}

func (p place) decodeNumber(v reflect.Value, f field) {
	wanted := "a whole number"
	if v.CanFloat() {
		wanted = "a number"
	}
	if !p.is(yaml.ScalarNode, wanted) {
		return
	}
	text := strings.TrimSpace(p.node.Value)
	n, err := strconv.ParseFloat(text, 64)
	if inRange := n >= f.min && n <= f.max; err != nil || !inRange || !v.CanFloat() && n != math.Trunc(n) {
		bound := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
		p.reportf(fmt.Sprintf("Write one number from %s to %s, with no unit or prefix.", bound(f.min), bound(f.max)),
			"expected %s, found %s", wanted, quote(text))
		return
	}
	v.Set(reflect.ValueOf(n).Convert(v.Type()))
}
