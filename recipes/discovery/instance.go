package discovery

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/quorate-go/quorate/coord"
)

// ErrInvalidInstance says that an instance cannot be registered as it is.
var ErrInvalidInstance = errors.New("invalid instance")

// A Kind says how long a registration lasts.
type Kind int

const (
	// Dynamic lasts until it is closed, and is absent while its process is out
	// of touch with the server for longer than a session lasts.
	Dynamic Kind = iota
	// Static lasts until it is unregistered.
	Static
	// Permanent is like Static, and is also spared by the clean-up of Curator's
	// discovery server.
	Permanent
)

func (k Kind) String() string {
	if k < Dynamic || k > Permanent {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return [...]string{"dynamic", "static", "permanent"}[k]
}

// An Instance is one place where a service runs. Its JSON is that of Curator's
// ServiceInstance. Readers share the payloads of a live list, so do not modify
// what they point to.
type Instance[P any] struct {
	// Name is the service's. It must pass [coord.CheckName], as must ID.
	Name string
	// ID tells the service's instances apart. Register makes one up if it is empty.
	ID string

	Address string
	// Port and TLSPort are zero if there is none.
	Port, TLSPort int
	// URISpec is a template for [Instance.URI], such as "{scheme}://{address}:{port}/v1".
	URISpec string

	Payload P
	// PayloadClass is the Java class of the payload, such as "com.example.Details".
	// Java needs it to read a payload other than a string or a boolean.
	PayloadClass string

	Kind Kind
	// Disabled keeps a [Provider] from picking the instance.
	Disabled bool
	// Registered is kept to the millisecond. Register fills it in if it is zero.
	Registered time.Time
}

// A PlainInstance has no payload; see [NewPlain].
type PlainInstance = Instance[struct{}]

// HostPort returns the address and the port, or else the TLS port, for dialling.
func (i Instance[P]) HostPort() string {
	port := i.Port
	if port == 0 {
		port = i.TLSPort
	}
	return net.JoinHostPort(i.Address, strconv.Itoa(port))
}

func (i Instance[P]) check() error {
	if err := checkNames(i.Name, i.ID); err != nil {
		return err
	}
	if i.Kind < Dynamic || i.Kind > Permanent {
		return fmt.Errorf("%w: there is no %v", ErrInvalidInstance, i.Kind)
	}
	if net.ParseIP(i.Address).IsUnspecified() {
		return fmt.Errorf("%w: callers cannot dial the wildcard address %s: give the host name or IP address at which they reach it", ErrInvalidInstance, i.Address)
	}
	for _, port := range []int{i.Port, i.TLSPort} {
		if port < 0 || port > 65535 {
			return fmt.Errorf("%w: %d is not a port", ErrInvalidInstance, port)
		}
	}
	return nil
}

func checkName(name string) error {
	if err := coord.CheckName(name); err != nil {
		return fmt.Errorf("service name: %w", err)
	}
	return nil
}

func checkNames(name, id string) error {
	if err := coord.CheckName(id); err != nil {
		return fmt.Errorf("instance ID: %w", err)
	}
	return checkName(name)
}
