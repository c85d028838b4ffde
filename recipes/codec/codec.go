// Package codec turns typed values into the data of nodes. Every recipe that
// stores a value uses [JSON] unless its WithCodec option gives another.
package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrMalformed says that a node holds data that a recipe cannot read. Such data
// is never overwritten.
var ErrMalformed = errors.New("malformed data")

// A Codec has the shape of most encoding packages, so that one fits in a line:
//
//	codec.Codec{Marshal: yaml.Marshal, Unmarshal: yaml.Unmarshal}
//
// A recipe fails with coord.ErrConfig if either function is nil.
type Codec struct {
	Marshal   func(value any) ([]byte, error)
	Unmarshal func(data []byte, target any) error
}

// JSON is package encoding/json. It passes over the byte order mark that some
// editors put at the start of a file.
func JSON() Codec {
	return Codec{
		Marshal: json.Marshal,
		Unmarshal: func(data []byte, target any) error {
			return json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), target)
		},
	}
}

// Raw stores a []byte or a string as it is.
func Raw() Codec { return Codec{Marshal: marshalRaw, Unmarshal: unmarshalRaw} }

func marshalRaw(value any) ([]byte, error) {
	switch value := value.(type) {
	case []byte:
		return value, nil
	case string:
		return []byte(value), nil
	}
	return nil, fmt.Errorf("the raw codec takes []byte or string, not %T", value)
}

func unmarshalRaw(data []byte, target any) error {
	switch target := target.(type) {
	case *[]byte:
		*target = bytes.Clone(data)
	case *string:
		*target = string(data)
	default:
		return fmt.Errorf("the raw codec takes *[]byte or *string, not %T", target)
	}
	return nil
}
