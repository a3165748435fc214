package spec

import "encoding/json"

// Opt is a field for which "not set" differs from "set to nothing". Its zero
// value is not set, and in JSON it is its Value.
type Opt[T any] struct {
	Value T
	Set   bool
}

// Some returns an Opt that is set to value.
func Some[T any](value T) Opt[T] { return Opt[T]{value, true} }

// Or returns the value if it is set, and otherwise fallback.
func (o Opt[T]) Or(fallback T) T {
	if o.Set {
		return o.Value
	}
	return fallback
}

// MarshalJSON writes the value, or null if it is not set.
func (o Opt[T]) MarshalJSON() ([]byte, error) {
	if !o.Set {
		return []byte("null"), nil
	}
	return marshal(o.Value)
}

// UnmarshalJSON reverses MarshalJSON.
func (o *Opt[T]) UnmarshalJSON(data []byte) error {
	*o = Opt[T]{Set: string(data) != "null"}
	return json.Unmarshal(data, &o.Value)
}

func (Opt[T]) optional() {}

type optional interface{ optional() }
