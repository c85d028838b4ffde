package discovery_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/quorate-go/quorate/coord"
	"github.com/quorate-go/quorate/coord/coordtest"
	"github.com/quorate-go/quorate/recipes/codec"
	"github.com/quorate-go/quorate/recipes/discovery"
)

// fromCurator is what Curator 5.4.0 stores for an instance with the given payload.
func fromCurator(payload string) string {
	return `{"name":"billing","id":"a","address":"10.0.0.7","port":8080,"sslPort":null,"payload":` + payload +
		`,"registrationTimeUTC":1700000000000,"serviceType":"STATIC","uriSpec":null}`
}

func roundTrip[P any](t *testing.T, stored string, payload P, class string) {
	t.Helper()
	want := discovery.Instance[P]{
		Name: "billing", ID: "a", Address: "10.0.0.7", Port: 8080, Kind: discovery.Static,
		Registered: time.UnixMilli(1700000000000), Payload: payload, PayloadClass: class,
	}
	var got discovery.Instance[P]
	if err := json.Unmarshal([]byte(fromCurator(stored)), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("payload %s was read as %+v, with error %v", stored, got, err)
	}
	if data := must(json.Marshal(want)); string(data) != fromCurator(stored) {
		t.Errorf("payload %s was written as %s", stored, data)
	}
}

func TestCuratorsJSON(t *testing.T) {
	type details struct {
		Zone string `json:"zone"`
	}
	const object = `{"@class":"com.example.Details","zone":"east"}`
	roundTrip(t, object, details{"east"}, "com.example.Details")
	roundTrip(t, object, json.RawMessage(`{"zone":"east"}`), "com.example.Details")
	roundTrip(t, `{"zone":"east"}`, details{"east"}, "")
	roundTrip(t, `{"@class":"java.util.HashMap","k":1}`, map[string]int{"k": 1}, "java.util.HashMap")
	roundTrip(t, `["java.util.ArrayList",[1,2]]`, []int{1, 2}, "java.util.ArrayList")
	roundTrip(t, `["java.lang.Long",5]`, int64(5), "java.lang.Long")
	roundTrip(t, `["java.lang.Long","5"]`, []string{"java.lang.Long", "5"}, "")
	roundTrip(t, `"hi"`, "hi", "")
	roundTrip(t, `null`, struct{}{}, "")
	roundTrip(t, `null`, json.RawMessage(nil), "")
}

func TestEnabledAndURISpec(t *testing.T) {
	const stored = `{"name":"n","id":"a","address":"h","port":null,"sslPort":443,"payload":null,"registrationTimeUTC":0,"serviceType":"PERMANENT",` +
		`"uriSpec":{"parts":[{"value":"scheme","variable":true},{"value":"://","variable":false},{"value":"address","variable":true},` +
		`{"value":"/","variable":false},{"value":"[","variable":true}]},"enabled":false}`
	var i discovery.Instance[struct{}]
	check(json.Unmarshal([]byte(stored), &i))
	if !i.Disabled || i.Kind != discovery.Permanent || i.URI() != "https://h/{" || i.HostPort() != "h:443" {
		t.Errorf("read %+v, with URI %s", i, i.URI())
	}
	if data := must(json.Marshal(i)); string(data) != stored {
		t.Errorf("wrote %s", data)
	}
}

func TestRegisterRefusesBadInstances(t *testing.T) {
	type instance = discovery.Instance[json.RawMessage]
	c := coordtest.New(t).Client()
	services := discovery.New[json.RawMessage](c, "/services")
	for _, test := range []struct {
		instance instance
		want     error
	}{
		{instance{}, coord.ErrInvalidPath},
		{instance{Name: "a/b"}, coord.ErrInvalidPath},
		{instance{Name: "a", ID: ".."}, coord.ErrInvalidPath},
		{instance{Name: "a", Port: 70000}, discovery.ErrInvalidInstance},
		{instance{Name: "a", Kind: 9}, discovery.ErrInvalidInstance},
		{instance{Name: "a", URISpec: "{scheme"}, discovery.ErrInvalidInstance},
		{instance{Name: "a", Payload: json.RawMessage("{")}, discovery.ErrInvalidInstance},
		{instance{Name: "a", Address: strings.Repeat("x", 1<<20)}, coord.ErrTooLarge},
	} {
		if _, err := services.Register(t.Context(), test.instance); !errors.Is(err, test.want) {
			t.Errorf("got error %v, want %v", err, test.want)
		}
	}
	if names := must(services.Services(t.Context())); len(names) > 0 {
		t.Errorf("refused instances left %v", names)
	}
	reg := must(services.Register(t.Context(), instance{Name: "a"}))
	if err := reg.Update(t.Context(), instance{Name: "b"}); !errors.Is(err, discovery.ErrInvalidInstance) {
		t.Errorf("renaming: %v", err)
	}
}

func FuzzInstance(f *testing.F) {
	for _, payload := range []string{`{"@class":1}`, `{"@class":"a.B"}`, `["a.B",[]]`, `[1,2]`, `[]`, `-1`} {
		f.Add([]byte(fromCurator(payload)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var i discovery.Instance[json.RawMessage]
		if err := i.UnmarshalJSON(data); err != nil && !errors.Is(err, codec.ErrMalformed) {
			t.Errorf("got error %v", err)
		}
	})
}
