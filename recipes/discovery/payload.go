package discovery

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/coding"
)

// Java names the class of an object in this field, and that of a list or a long
// number by wrapping it: ["java.util.ArrayList", [1, 2]].
const classField = "@class"

var javaClass = regexp.MustCompile(`^([a-z]\w*\.)+[A-Z][\w$]*$`)

// ignored reports whether P is struct{}, which stands for having no payload.
func ignored[P any]() bool {
	_, none := any((*P)(nil)).(*struct{})
	return none
}

func encodePayload[P any](payload P, class string, payloads codec.Codec) (json.RawMessage, error) {
	if ignored[P]() {
		return nil, nil
	}
	data, err := coding.Encode(payloads, payload)
	switch data = bytes.TrimSpace(data); {
	case err != nil:
		return nil, err
	case !json.Valid(data):
		return nil, errors.New("its codec did not produce JSON")
	case class == "":
		return data, nil
	case wrappable(data):
		return json.Marshal([]any{class, json.RawMessage(data)})
	case data[0] != '{':
		return data, nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	if fields[classField], err = json.Marshal(class); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

func decodePayload[P any](data json.RawMessage, payloads codec.Codec) (payload P, class string, err error) {
	if ignored[P]() || len(data) == 0 || string(data) == "null" {
		return payload, "", nil
	}
	data, class = splitClass(data)
	payload, err = coding.Decode[P](payloads, data)
	return payload, class, err
}

// splitClass takes the name of a Java class out of a payload, if it has one.
func splitClass(data json.RawMessage) (payload json.RawMessage, class string) {
	var fields map[string]json.RawMessage
	var pair []json.RawMessage
	switch {
	case data[0] == '{' && bytes.Contains(data, []byte(classField)):
		if json.Unmarshal(data, &fields) == nil && json.Unmarshal(fields[classField], &class) == nil {
			delete(fields, classField)
			payload, _ = json.Marshal(fields) // these were JSON a moment ago
			return payload, class
		}
	case data[0] == '[' && json.Unmarshal(data, &pair) == nil && len(pair) == 2:
		if json.Unmarshal(pair[0], &class) == nil && javaClass.MatchString(class) && wrappable(pair[1]) {
			return pair[1], class
		}
	}
	return data, ""
}

// wrappable reports whether a JSON value is an array or a number.
func wrappable(value []byte) bool { return bytes.ContainsAny(value[:1], "[-0123456789") }
