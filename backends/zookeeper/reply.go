package zookeeper

import (
	"encoding/binary"
	"errors"

	"github.com/go-zookeeper/zk"
)

var errMalformed = errors.New("the server's reply is malformed")

// A decoder reads the fields of a reply. Past the end it yields zeros and sets err.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) take(n int) []byte {
	if n > len(d.rest) {
		d.rest, d.err = nil, errMalformed
		return make([]byte, 8)
	}
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}

func (d *decoder) bool() bool   { return d.take(1)[0] != 0 }
func (d *decoder) int32() int32 { return int32(binary.BigEndian.Uint32(d.take(4))) }
func (d *decoder) int64() int64 { return int64(binary.BigEndian.Uint64(d.take(8))) }

// bytes returns nil for null, and only for null.
func (d *decoder) bytes() []byte {
	if n := d.int32(); n >= 0 {
		return d.take(int(n))
	}
	return nil
}

func (d *decoder) stat() zk.Stat {
	return zk.Stat{
		Czxid: d.int64(), Mzxid: d.int64(), Ctime: d.int64(), Mtime: d.int64(),
		Version: d.int32(), Cversion: d.int32(), Aversion: d.int32(),
		EphemeralOwner: d.int64(), DataLength: d.int32(), NumChildren: d.int32(), Pzxid: d.int64(),
	}
}

func (d *decoder) names() []string {
	var names []string
	for n := d.int32(); n > 0 && d.err == nil; n-- {
		names = append(names, string(d.bytes()))
	}
	return names
}

// readHeader starts one read of a multiRead, and returns its error.
func (d *decoder) readHeader() error {
	if op, _, _ := opcode(d.int32()), d.bool(), d.int32(); op == opError {
		return code(d.int32())
	}
	return d.err
}

// An outcome is what one step of a multi did.
type outcome struct {
	code    code
	path    string // after a create
	version int32  // after a setData
}

func (d *decoder) outcomes() []outcome {
	var outcomes []outcome
	for {
		op, last, _ := opcode(d.int32()), d.bool(), d.int32()
		if last || d.err != nil {
			return outcomes
		}
		var o outcome
		switch op {
		case opError:
			o.code = code(d.int32())
		case opCreate:
			o.path = string(d.bytes())
		case opCreateWithStat, opCreateContainer:
			o.path, _ = string(d.bytes()), d.stat()
		case opSetData:
			o.version = d.stat().Version
		}
		outcomes = append(outcomes, o)
	}
}
