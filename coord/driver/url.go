package driver

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	defaultTTL            = 15 * time.Second
	defaultConnectTimeout = 5 * time.Second
)

var (
	commonParams = []string{"ttl", "connect_timeout", "token", "cacert", "cert", "key", "server_name"}

	schemePattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*$`)
	hostPattern   = regexp.MustCompile(`^(?:\[([^\[\]]+)\]|([\pL\pN_.-]+))(?::([0-9]{1,5}))?$`)
)

// ParseURL parses
//
//	scheme[+tls]://[user:password@]host[:port][,host[:port]...][/namespace][?options]
//
// and fills in the defaults. Its errors never quote a secret, which rules out
// net/url's parser; that one also refuses most lists of hosts.
func ParseURL(raw string) (Config, error) {
	cfg, err := parseURL(strings.TrimSpace(raw))
	if err != nil {
		return Config{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return cfg, nil
}

func parseURL(raw string) (Config, error) {
	cfg := Config{
		TTL:            defaultTTL,
		ConnectTimeout: defaultConnectTimeout,
		Params:         map[string]string{},
		Logger:         slog.New(slog.DiscardHandler),
	}
	scheme, rest, ok := strings.Cut(raw, "://")
	if !ok || !schemePattern.MatchString(scheme) {
		return cfg, errors.New("the URL must start with a scheme, as in zk://localhost/myapp")
	}
	cfg.Scheme, cfg.Secure = strings.CutSuffix(strings.ToLower(scheme), "+tls")

	rest, query, _ := strings.Cut(rest, "?")
	authority, namespace, _ := strings.Cut(rest, "/")
	// An unescaped slash or question mark would spill a password into the parts
	// that errors do quote.
	if strings.Contains(namespace+query, "@") {
		return cfg, errors.New(`the URL has "@" after its hosts: in a password write "/" as %2F and "?" as %3F, and elsewhere write "@" as %40`)
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		if err := cfg.parseUser(authority[:at]); err != nil {
			return cfg, err
		}
		authority = authority[at+1:]
	}
	if err := cfg.parseHosts(authority); err != nil {
		return cfg, err
	}
	if err := cfg.parseNamespace(namespace); err != nil {
		return cfg, err
	}
	err := cfg.parseOptions(query)
	return cfg, err
}

func (c *Config) parseUser(userinfo string) error {
	name, password, _ := strings.Cut(userinfo, ":")
	name, nameErr := url.PathUnescape(name)
	password, passwordErr := url.PathUnescape(password)
	if nameErr != nil || passwordErr != nil {
		return errors.New(`the user name or password has a stray "%": write it as %25`)
	}
	c.Username, c.Password = name, Secret(password)
	return nil
}

func (c *Config) parseHosts(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		host, ok := parseHost(text)
		if !ok {
			// Unquoted, as it may be "user:password" with the host forgotten.
			return fmt.Errorf("host %d of the URL must be name, name:port or [IPv6]:port, with a port from 1 to 65535", len(c.Hosts)+1)
		}
		c.Hosts = append(c.Hosts, host)
	}
	return nil
}

func parseHost(text string) (Host, bool) {
	match := hostPattern.FindStringSubmatch(text)
	if match == nil {
		return Host{}, false
	}
	ipv6, host, port := match[1], Host{Name: match[2]}, match[3]
	if ipv6 != "" {
		host.Name = strings.Replace(ipv6, "%25", "%", 1)
		if addr, err := netip.ParseAddr(host.Name); err != nil || !addr.Is6() {
			return Host{}, false
		}
	}
	if port == "" {
		return host, true
	}
	number, err := strconv.ParseUint(port, 10, 16)
	host.Port = int(number)
	return host, err == nil && number > 0
}

func (c *Config) parseNamespace(escaped string) error {
	namespace, err := url.PathUnescape(strings.TrimSuffix(escaped, "/"))
	if err == nil {
		c.Namespace = "/" + namespace
		err = CheckPath(c.Namespace)
	}
	if err != nil {
		return fmt.Errorf("namespace: %w", err)
	}
	return nil
}

func (c *Config) parseOptions(query string) error {
	seen := map[string]bool{}
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, escaped, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf(`option %d of the URL must be name=value; in a value write "&" as %%26`, len(seen)+1)
		}
		// A plus stays a plus: tokens have them, and nobody means a space.
		value, err := url.PathUnescape(escaped)
		if err != nil {
			return fmt.Errorf(`URL option %q has a stray "%%": write it as %%25`, name)
		}
		if seen[name] {
			return fmt.Errorf("URL option %q is given twice", name)
		}
		seen[name] = true
		if err := c.setOption(name, value); err != nil {
			return fmt.Errorf("URL option %q: %w", name, err)
		}
	}
	if c.TLSFiles != (TLSFiles{}) && !c.Secure {
		return fmt.Errorf("the URL has TLS options, so its scheme must be %s+tls", c.Scheme)
	}
	return nil
}

func (c *Config) setOption(name, value string) (err error) {
	switch name {
	case "ttl":
		c.TTL, err = parseDuration(value)
	case "connect_timeout":
		c.ConnectTimeout, err = parseDuration(value)
	case "token":
		if c.Password != "" {
			return errors.New("the URL also has a password")
		}
		c.Password = Secret(value)
	case "cacert":
		c.TLSFiles.CACert = value
	case "cert":
		c.TLSFiles.Cert = value
	case "key":
		c.TLSFiles.Key = value
	case "server_name":
		c.TLSFiles.ServerName = value
	default:
		c.Params[name] = value
	}
	return err
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("it must be a positive duration with a unit, as in 15s")
	}
	return d, nil
}
