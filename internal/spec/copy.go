package spec

import "reflect"

// deepCopy returns a value that shares no list or map with the given one.
func deepCopy[T any](value T) T {
	unshare(reflect.ValueOf(&value).Elem())
	return value
}

func unshare(v reflect.Value) {
	switch {
	case !v.CanSet() || v.IsZero():
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			unshare(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for _, entry := range v.Seq2() {
			unshare(entry)
		}
	case v.Kind() == reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, shared := range v.Seq2() {
			entry := reflect.New(shared.Type()).Elem()
			entry.Set(shared)
			unshare(entry)
			entries.SetMapIndex(key, entry)
		}
		v.Set(entries)
	}
}
