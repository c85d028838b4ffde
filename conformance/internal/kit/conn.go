package kit

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/quorate-go/quorate/conformance/servers/proxy"
	"github.com/quorate-go/quorate/coord/driver"
	"github.com/quorate-go/quorate/internal/faults"
)

// Session lifetimes. A case takes LongTTL unless it waits for a session to end.
const (
	LongTTL  = 30 * time.Second
	ShortTTL = 3 * time.Second
)

// A Network breaks one client's traffic: on the wire, or between the client and
// its driver for a backend in the process. A fault lasts until Heal.
type Network interface {
	// Cut silently holds all traffic.
	Cut()
	// HoldRequests delays requests, which arrive even if the client gives up.
	HoldRequests()
	// DropReplies lets the server act, and the client never hears.
	DropReplies()
	// Reset closes all connections, once.
	Reset()
	Heal()
}

// A Conn is one client's way to the backend.
type Conn struct {
	// Net breaks traffic as a network does.
	Net Network
	// Link counts the client's calls, breaks chosen ones, and expires sessions.
	Link *faults.Link

	open driver.Driver // beneath Link
}

// Conn returns a new way to the backend.
func (e *Env) Conn() *Conn {
	if e.backend.InProcess || e.direct {
		return e.connect(e.backend.Driver, nil)
	}
	var all proxies
	open := e.reroute(func(upstream string) string {
		p := Must(proxy.New(upstream))
		e.Cleanup(func() { p.Close() })
		all = append(all, p)
		return p.Addr()
	})
	return e.connect(open, all)
}

// connect puts a link on open. With no network, the link stands in for one.
func (e *Env) connect(open driver.Driver, network Network) *Conn {
	c := &Conn{Net: network, Link: faults.New(open), open: open}
	if c.Net == nil {
		c.Net = c.Link
	}
	e.Cleanup(func() {
		c.Link.Close()
		e.Eventually("no watch outlives its client", func() bool { return c.Link.InFlight(faults.Watch) == 0 })
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.conns = append(e.conns, c)
	return c
}

// reroute returns a driver that dials, for each host, the address that via gives.
func (e *Env) reroute(via func(upstream string) (addr string)) driver.Driver {
	var hosts []driver.Host
	e.Require(len(e.config.Hosts) > 0, "the harness's URL must name a host, unless the backend is in-process")
	for _, host := range e.config.Hosts {
		e.Require(host.Port != 0, "each host in the harness's URL must have a port, unless the backend is in-process")
		addr := netip.MustParseAddrPort(via(net.JoinHostPort(host.Name, strconv.Itoa(host.Port))))
		hosts = append(hosts, driver.Host{Name: addr.Addr().String(), Port: int(addr.Port())})
	}
	return func(ctx context.Context, cfg driver.Config) (driver.Session, error) {
		if cfg.Secure {
			cfg.TLSFiles.ServerName = cmp.Or(cfg.TLSFiles.ServerName, cfg.Hosts[0].Name)
		}
		cfg.Hosts = hosts
		return e.backend.Driver(ctx, cfg)
	}
}

// proxies is the Network of a client with a proxy for each host.
type proxies []*proxy.Proxy

func (ps proxies) Cut()          { ps.each((*proxy.Proxy).Cut) }
func (ps proxies) HoldRequests() { ps.each((*proxy.Proxy).HoldRequests) }
func (ps proxies) DropReplies()  { ps.each((*proxy.Proxy).DropReplies) }
func (ps proxies) Reset()        { ps.each((*proxy.Proxy).Reset) }
func (ps proxies) Heal()         { ps.each((*proxy.Proxy).Heal) }

func (ps proxies) each(f func(*proxy.Proxy)) {
	for _, p := range ps {
		f(p)
	}
}
