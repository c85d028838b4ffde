package servers

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/hashicorp/consul/api"
)

type consul struct{}

type object = map[string]any

func (consul) scheme() string { return "consul" }
func (consul) image() string  { return "consul:1.7.3" }

func (c consul) blueprint(m *Member) blueprint {
	settings, _ := json.Marshal(c.settings(m)) // strings, numbers and maps always encode
	return blueprint{
		clientPort: "8500",
		command:    []string{"consul", "agent", "-config-file", "/conf/consul.json"},
		files:      map[string]string{"/conf/consul.json": string(settings)},
	}
}

func (consul) settings(m *Member) object {
	s := m.server
	settings := object{
		"node_name":            m.name(),
		"data_dir":             "/data",
		"client_addr":          "0.0.0.0",
		"advertise_addr":       loopback,
		"disable_update_check": true,
		"performance":          object{"raft_multiplier": 1},
	}
	if m != s.agent {
		settings["server"] = true
		settings["bootstrap_expect"] = s.size
		settings["autopilot"] = object{"cleanup_dead_servers": false} // a killed member comes back
	}
	if m.peerIP.IsValid() {
		var peers []string
		for _, peer := range s.members {
			peers = append(peers, peer.peerIP.String())
		}
		settings["advertise_addr"] = m.peerIP
		settings["retry_join"] = peers
		settings["retry_interval"] = "1s"
	}
	if !s.defaultMinTTL {
		settings["session_ttl_min"] = "1s"
	}
	if s.manyHosts {
		settings["limits"] = object{"http_max_conns_per_client": 10_000}
	}
	if s.tls {
		settings["ports"] = object{"http": -1, "https": 8500}
		settings["ca_file"], settings["cert_file"], settings["key_file"] = caFile, serverFile, serverFile
		settings["verify_incoming_https"] = s.mutualTLS
	}
	if s.auth {
		tokens := object{"master": s.admin.Token, "agent": s.admin.Token}
		settings["acl"] = object{"enabled": true, "default_policy": "deny", "tokens": tokens}
	}
	return settings
}

func (c consul) write(ctx context.Context, m *Member) error {
	return c.asAdmin(m, func(client *api.Client) error {
		return errorOf(client.KV().Delete(absentKey, new(api.WriteOptions).WithContext(ctx)))
	})
}

func (c consul) status(ctx context.Context, m *Member) (status, error) {
	var self struct {
		Config struct{ Version string }
		Stats  struct{ Consul struct{ Leader string } }
	}
	err := c.asAdmin(m, func(client *api.Client) error {
		return errorOf(client.Raw().Query("/v1/agent/self", &self, new(api.QueryOptions).WithContext(ctx)))
	})
	return status{version: self.Config.Version, leader: self.Stats.Consul.Leader == "true"}, err
}

// prepare waits for what comes later than writes: each node's entry in the
// catalog, which its sessions need, and the switch from legacy ACLs.
func (c consul) prepare(ctx context.Context, s *Server) error {
	opts := new(api.WriteOptions).WithContext(ctx)
	ready := func(client *api.Client) error {
		session, _, err := client.Session().Create(nil, opts)
		if err == nil {
			_, err = client.Session().Destroy(session, opts)
		}
		if err == nil && s.auth {
			_, _, err = client.ACL().PolicyList(new(api.QueryOptions).WithContext(ctx))
		}
		return err
	}
	for _, m := range s.nodes() {
		if err := poll(ctx, func() error { return c.asAdmin(m, ready) }); err != nil {
			return m.failed("prepare", err)
		}
	}
	return nil
}

// rejoined saves the half minute that gossip takes to find lost peers.
// It does find them, so a join that fails costs only that time.
func (c consul) rejoined(m *Member) {
	for _, peer := range m.server.members {
		_ = c.asAdmin(m, func(client *api.Client) error { return client.Agent().Join(peer.peerIP.String(), false) })
	}
}

func (c consul) newIdentity(ctx context.Context, m *Member, g Grant) (id Identity, err error) {
	rights := "write"
	if g.ReadOnly {
		rights = "read"
	}
	policy := &api.ACLPolicy{
		Name:  rand.Text(),
		Rules: fmt.Sprintf("key_prefix %q { policy = %q }\n%s", g.Prefix, rights, g.Rules),
	}
	opts := new(api.WriteOptions).WithContext(ctx)
	err = c.asAdmin(m, func(client *api.Client) error {
		if _, _, err := client.ACL().PolicyCreate(policy, opts); err != nil {
			return err
		}
		token, _, err := client.ACL().TokenCreate(&api.ACLToken{Policies: []*api.ACLTokenPolicyLink{{Name: policy.Name}}}, opts)
		if err == nil {
			id.Token = token.SecretID
		}
		return err
	})
	return id, err
}

func (consul) asAdmin(m *Member, use func(*api.Client) error) error {
	s := m.server
	client, err := api.NewClient(&api.Config{
		Address: m.addr,
		Scheme:  s.httpScheme(),
		Token:   s.admin.Token,
		HttpClient: &http.Client{
			Timeout:   attemptTimeout,
			Transport: &http.Transport{TLSClientConfig: s.certs.Config(), DisableKeepAlives: true},
		},
	})
	if err != nil {
		return err
	}
	return use(client)
}
