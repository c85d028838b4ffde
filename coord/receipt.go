package coord

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/quorate-go/quorate/coord/driver"
)

// maxReceiptUses keeps a receipt clear of the end of a 32-bit version.
const maxReceiptUses = 1 << 30

// A receipt is a hidden ephemeral node that makes a commit happen once.
//
// The commit also sets the receipt, on condition of its version. If the reply
// is lost, a fence tries to set it on the same condition. Only one of the two
// can ever succeed, and the receipt's data says which did.
type receipt struct {
	session *Session
	path    string
	version int64 // zero until the first commit creates the node
	uses    int
	spoiled bool // not to be used again
}

func newReceipt(s *Session) *receipt {
	return &receipt{session: s, path: driver.Prefix(s.conn.Namespace) + driver.Receipts + "/" + newID()}
}

// stamp returns the operation that marks the receipt for its current use.
func (r *receipt) stamp(mark string) driver.Op {
	op := driver.Op{Kind: driver.Set, Path: r.path, Data: []byte(mark + ":" + strconv.Itoa(r.uses)), Version: r.version, Unique: true}
	if r.version == 0 {
		op.Kind, op.Ephemeral = driver.Create, true
	}
	return op
}

// commit applies ops once, or not at all.
func (r *receipt) commit(ops []driver.Op, failures int) ([]driver.Result, error) {
	s := r.session
	r.uses++
	r.spoiled = r.uses == maxReceiptUses
	results, err := s.commit(append(ops, r.stamp("commit")), failures)
	if err == nil {
		r.version = results[len(ops)].Revision
		return results, nil
	}
	if culprit, ok := errors.AsType[*driver.OpError](err); ok && culprit.Index == len(ops) {
		if err = culprit.Err; unmet(err) {
			// The session has expired, or someone has deleted the receipt.
			r.spoiled = true
			return nil, retryable{fmt.Errorf("receipt: %s", err.Error())}
		}
	}
	if definite(err) {
		return nil, retryUnlessFinal(err)
	}

	defer s.pipeline.stall()()
	failure := retryUnlessFinal(err)
	s.heed(failure) // at once, as settling may take long, and no outcome is known yet
	var applied bool
	if errors.Is(err, driver.ErrInDoubt) {
		_, applied, err = r.inspect()
	} else {
		applied, err = r.settle()
	}
	if err == nil && !applied {
		return nil, failure
	}
	if err == nil {
		results, err = r.rebuild(ops)
	}
	if err != nil {
		// The commit may have made ephemeral nodes that only this can remove.
		s.end(fmt.Errorf("%w: the outcome of a write cannot be found out: %s", ErrSessionLost, err.Error()))
		return nil, fmt.Errorf("%w: %w", ErrOutcomeUnknown, s.Err())
	}
	return results, nil
}

// settle finds out whether the commit was applied, and makes sure that if it
// was not, it never will be.
func (r *receipt) settle() (applied bool, err error) {
	s := r.session
	err = backoff.run(s.ctx, func(failures int) error {
		results, err := s.commit([]driver.Op{r.stamp("fence")}, failures)
		if err == nil {
			r.version = results[0].Revision
		}
		err = retryUnlessFinal(err)
		s.heed(err)
		return err
	})
	if !isAny(err, ErrConflict, ErrExists, driver.ErrInDoubt) {
		return false, err
	}
	// The commit may have got there first, or else an earlier try at the fence.
	written, applied, readErr := r.inspect()
	if written {
		return applied, nil
	}
	return false, cmp.Or(readErr, err)
}

// inspect reports whether the receipt has been written in its current use, and
// whether by the commit.
func (r *receipt) inspect() (written, applied bool, err error) {
	nodes, err := r.session.readOwn(r.path, driver.Self)
	switch {
	case err != nil:
		return false, false, err
	case len(nodes) == 0 && r.version == 0:
		return false, false, r.session.renewOnce() // unless it went with the session
	case len(nodes) != 1:
		return false, false, errors.New("its receipt is gone")
	}
	written = nodes[0].Version != r.version
	r.version = nodes[0].Version
	return written, string(nodes[0].Data) == string(r.stamp("commit").Data), nil
}

// rebuild works out the results of a commit whose reply was lost.
func (r *receipt) rebuild(ops []driver.Op) ([]driver.Result, error) {
	results := make([]driver.Result, len(ops))
	for i, op := range ops {
		results[i] = driver.Result{Path: op.Path, Revision: r.version}
		if !op.Sequential {
			continue
		}
		siblings, err := r.session.readOwn(driver.Parent(op.Path), driver.Names)
		if err != nil {
			return nil, err
		}
		results[i].Siblings = siblings
		// If it has been deleted since, the path without digits is as absent as it is.
		for _, n := range siblings {
			if digits, ok := strings.CutPrefix(n.Path, op.Path); ok && !strings.Contains(digits, "/") {
				results[i].Path, results[i].Seq = n.Path, n.Seq
			}
		}
	}
	return results, nil
}
