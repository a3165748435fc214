package spec

import (
	"bytes"
	"encoding/json"
)

// Either is a field that is written as one value or as a map. At most one of
// the two is set, and in JSON it is that one.
type Either[O, M any] struct {
	One Opt[O]
	Map Opt[M]
}

// MarshalJSON writes the form that is set.
func (e Either[O, M]) MarshalJSON() ([]byte, error) {
	if e.Map.Set {
		return marshal(e.Map)
	}
	return marshal(e.One)
}

// UnmarshalJSON reverses MarshalJSON.
func (e *Either[O, M]) UnmarshalJSON(data []byte) error {
	*e = Either[O, M]{}
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &e.Map)
	}
	return json.Unmarshal(data, &e.One)
}

func (Either[O, M]) twoForms() {}

type twoForms interface{ twoForms() }
