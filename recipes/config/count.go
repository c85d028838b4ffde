package config

import (
	"encoding/binary"
	"fmt"

	"github.com/quorate-go/quorate/recipes/codec"
)

// SharedCount stores an int32 as Curator's SharedCount does: four bytes, big-endian.
func SharedCount() codec.Codec { return codec.Codec{Marshal: marshalCount, Unmarshal: unmarshalCount} }

func marshalCount(value any) ([]byte, error) {
	count, ok := value.(int32)
	if !ok {
		return nil, fmt.Errorf("a shared count is an int32, not %T", value)
	}
	return binary.BigEndian.AppendUint32(nil, uint32(count)), nil
}

func unmarshalCount(data []byte, target any) error {
	count, ok := target.(*int32)
	switch {
	case !ok:
		return fmt.Errorf("a shared count is read into an *int32, not %T", target)
	case len(data) != 4:
		return fmt.Errorf("a shared count has 4 bytes, not %d", len(data))
	}
	*count = int32(binary.BigEndian.Uint32(data))
	return nil
}
