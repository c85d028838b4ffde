package zookeeper

import (
	"fmt"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/quorate-go/quorate/coord/driver"
)

// aclFor returns the ACL of every znode that a session creates: open to all if
// it has no credentials, and otherwise to itself and to those the URL names.
func aclFor(cfg driver.Config) ([]zk.ACL, error) {
	switch {
	case (cfg.Username == "") != (cfg.Password == ""):
		return nil, fmt.Errorf("%w: ZooKeeper takes a user name together with a password, and no token", driver.ErrConfig)
	case strings.Contains(cfg.Username, ":"):
		return nil, fmt.Errorf("%w: a ZooKeeper user name cannot contain a colon", driver.ErrConfig)
	case cfg.Username == "" && len(cfg.Params) > 0:
		return nil, fmt.Errorf("%w: the options readers and writers need a user name and password", driver.ErrConfig)
	case cfg.Username == "":
		return zk.WorldACL(zk.PermAll), nil
	}
	acl, err := appendGrants(zk.AuthACL(zk.PermAll), cfg, "readers", zk.PermRead)
	if err != nil {
		return nil, err
	}
	return appendGrants(acl, cfg, "writers", zk.PermAll&^zk.PermAdmin)
}

func appendGrants(acl []zk.ACL, cfg driver.Config, option string, perms int32) ([]zk.ACL, error) {
	list, given := cfg.Params[option]
	if !given {
		return acl, nil
	}
	for identity := range strings.SplitSeq(list, ",") {
		scheme, id, _ := strings.Cut(identity, ":")
		if scheme == "" || id == "" {
			// Unquoted, as a digest is nearly as good as its password.
			return nil, fmt.Errorf("%w: URL option %q must list identities such as world:anyone or digest:user:hash", driver.ErrConfig, option)
		}
		acl = append(acl, zk.ACL{Perms: perms, Scheme: scheme, ID: id})
	}
	return acl, nil
}
