package discovery

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/internal/coding"
)

// A document is an instance as Curator stores it.
type document struct {
	Name        string          `json:"name"`
	ID          string          `json:"id"`
	Address     *string         `json:"address"`
	Port        *int            `json:"port"`
	SSLPort     *int            `json:"sslPort"`
	Payload     json.RawMessage `json:"payload"`
	Registered  int64           `json:"registrationTimeUTC"`
	ServiceType string          `json:"serviceType"`
	URISpec     *uriSpec        `json:"uriSpec"`
	// Enabled is written only when it is false, as old Curators refuse the field.
	Enabled *bool `json:"enabled,omitempty"`
}

var kinds = map[string]Kind{"": Dynamic, "DYNAMIC": Dynamic, "DYNAMIC_SEQUENTIAL": Dynamic, "STATIC": Static, "PERMANENT": Permanent}

// MarshalJSON returns the instance as Curator would store it.
func (i Instance[P]) MarshalJSON() ([]byte, error) { return i.encode(codec.JSON()) }

// UnmarshalJSON reads an instance as Curator stores it.
func (i *Instance[P]) UnmarshalJSON(data []byte) (err error) {
	*i, err = decode[P](data, codec.JSON())
	return err
}

func (i Instance[P]) encode(payloads codec.Codec) ([]byte, error) {
	spec, err := parseURISpec(i.URISpec)
	if err != nil {
		return nil, err
	}
	doc := document{
		Name: i.Name, ID: i.ID, Address: nullIfZero(i.Address), Port: nullIfZero(i.Port), SSLPort: nullIfZero(i.TLSPort),
		Registered: epochMillis(i.Registered), ServiceType: strings.ToUpper(i.Kind.String()), URISpec: spec,
	}
	if i.Disabled {
		doc.Enabled = new(false)
	}
	if doc.Payload, err = encodePayload(i.Payload, i.PayloadClass, payloads); err != nil {
		return nil, fmt.Errorf("%w: payload: %w", ErrInvalidInstance, err)
	}
	return json.Marshal(doc)
}

func decode[P any](data []byte, payloads codec.Codec) (Instance[P], error) {
	doc, err := coding.Decode[document](codec.JSON(), data)
	if err != nil {
		return Instance[P]{}, err
	}
	kind, known := kinds[doc.ServiceType]
	if !known {
		return Instance[P]{}, fmt.Errorf("%w: unknown service type %.40q", codec.ErrMalformed, doc.ServiceType)
	}
	i := Instance[P]{
		Name: doc.Name, ID: doc.ID, Address: zeroIfNull(doc.Address), Port: zeroIfNull(doc.Port), TLSPort: zeroIfNull(doc.SSLPort),
		URISpec: doc.URISpec.template(), Kind: kind, Disabled: doc.Enabled != nil && !*doc.Enabled,
	}
	if doc.Registered != 0 {
		i.Registered = time.UnixMilli(doc.Registered)
	}
	if i.Payload, i.PayloadClass, err = decodePayload[P](doc.Payload, payloads); err != nil {
		return Instance[P]{}, fmt.Errorf("payload: %w", err)
	}
	return i, nil
}

// decodeStored also tells an instance from JSON that is something else.
func decodeStored[P any](data []byte, payloads codec.Codec) (Instance[P], error) {
	i, err := decode[P](data, payloads)
	if err == nil && (i.Name == "" || i.ID == "") {
		return Instance[P]{}, fmt.Errorf("%w: it lacks a name or an id", codec.ErrMalformed)
	}
	return i, err
}

func epochMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func nullIfZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func zeroIfNull[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
