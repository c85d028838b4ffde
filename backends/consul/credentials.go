package consul

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/hashicorp/consul/api"

	"github.com/quorate-go/quorate/coord/driver"
)

// credentials go with every request. The zero value adds none.
type credentials struct {
	basic     *api.HttpBasicAuth
	tokenFile string
	current   atomic.Value // the token, a string
}

// resolve takes the credentials from cfg and, where it has none, the environment.
func (c *credentials) resolve(cfg driver.Config) error {
	if cfg.Username != "" {
		c.basic = &api.HttpBasicAuth{Username: cfg.Username, Password: string(cfg.Password)}
	} else if auth := os.Getenv(api.HTTPAuthEnvName); auth != "" {
		name, password, _ := strings.Cut(auth, ":")
		c.basic = &api.HttpBasicAuth{Username: name, Password: password}
	}
	if cfg.Username == "" && cfg.Password != "" {
		return c.setToken(string(cfg.Password))
	}
	if err := c.setToken(os.Getenv(api.HTTPTokenEnvName)); err != nil {
		return err
	}
	c.tokenFile = os.Getenv(api.HTTPTokenFileEnvName)
	return c.reload()
}

// reload picks up a token that was replaced in its file.
func (c *credentials) reload() error {
	if c.tokenFile == "" {
		return nil
	}
	text, err := os.ReadFile(c.tokenFile)
	if err != nil {
		return fmt.Errorf("%w: %s: %w", driver.ErrConfig, api.HTTPTokenFileEnvName, err)
	}
	return c.setToken(string(text))
}

// setToken ignores an empty token, as in a file that is being rewritten.
func (c *credentials) setToken(token string) error {
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, unicode.IsControl) {
		return fmt.Errorf("%w: the ACL token has a control character", driver.ErrConfig)
	}
	if token != "" {
		c.current.Store(token)
	}
	return nil
}

func (c *credentials) token() string {
	token, _ := c.current.Load().(string)
	return token
}
