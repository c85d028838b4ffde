package zookeeper

import (
	"fmt"
	"hash/crc32"

	"github.com/quorate-go/quorate/coord/driver"
)

// epochs is how many a namespace may have. It is part of the stored layout.
const epochs = 256

// epochOf returns the path of the epoch that covers path.
//
// The server compares a version that starts again when a znode is re-created.
// So a commit that creates or deletes a node also raises the version of its
// epoch, and one that relies on a node being the one it read checks the epoch.
// Nodes whose names are used once need none of this.
//
// The namespace's own node has no epoch, as the epochs go when it does.
func epochOf(path, namespace string) (epoch string, ok bool) {
	if path == namespace {
		return "", false
	}
	return fmt.Sprintf("%s/%02x", privateOf(namespace), crc32.ChecksumIEEE([]byte(path))%epochs), true
}

// reusable reports whether op's path may name different nodes over time.
func reusable(op driver.Op) bool {
	return !op.Unique && (op.Kind != driver.Create || !op.Sequential)
}

// An epochUse says what a commit does with an epoch.
type epochUse struct{ check, raise bool }

func (p *plan) useEpoch(path string, use epochUse) {
	if epoch, ok := epochOf(path, p.session.cfg.Namespace); ok {
		before := p.epochs[epoch]
		p.epochs[epoch] = epochUse{check: before.check || use.check, raise: before.raise || use.raise}
	}
}

// addEpochs adds the steps for the epochs in use.
func (p *plan) addEpochs() error {
	for epoch, use := range p.epochs {
		z, seen := p.survey.znodes[epoch]
		version := int32(anyVersion)
		if use.check {
			version = z.Version
		}
		switch {
		case seen && !z.exists: // making it both checks and raises it
			if err := p.addAncestors(epoch); err != nil {
				return err
			}
			p.prepare(create(epoch, nil, 0, p.session.acl))
		case use.raise:
			p.prepare(setData(epoch, nil, version))
		default:
			p.prepare(check(epoch, version))
		}
	}
	return nil
}
