package spec

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestEveryMapAndGroupHasItsRule(t *testing.T) {
	found := 0
	var walk func(owner reflect.Type, prefix string)
	walk = func(owner reflect.Type, prefix string) {
		for _, f := range structFields(owner) {
			path, want := prefix+f.name, replace
			switch {
			case f.typ.Kind() == reflect.Map:
				want = byKey
			case f.typ.Kind() == reflect.Struct && !isOptional(f.typ) && !isEither(f.typ):
				want = byField
				walk(f.typ, path+".")
			case f.typ.Kind() == reflect.Slice && mergeRules[path] == union:
				want = union
			}
			if mergeRules[path] != want {
				t.Errorf("%s has the rule %d, and needs %d", path, mergeRules[path], want)
			}
			if want != replace {
				found++
			}
		}
	}
	walk(reflect.TypeFor[Environment](), "")
	if found != len(mergeRules) {
		t.Error("a rule names no field")
	}
}

func TestTheManualHasTheSameRules(t *testing.T) {
	manual, err := os.ReadFile("../../docs/extends.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range []mergeRule{byField, byKey, union} {
		paths := slices.DeleteFunc(slices.Sorted(maps.Keys(mergeRules)), func(path string) bool { return mergeRules[path] != rule })
		if cell := "| `" + strings.Join(paths, "`, `") + "` |"; !strings.Contains(string(manual), cell) {
			t.Errorf("docs/extends.md lacks %s", cell)
		}
	}
}
