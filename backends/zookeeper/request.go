package zookeeper

import (
	"encoding/binary"

	"github.com/go-zookeeper/zk"
)

type opcode int32

const (
	opError           opcode = -1
	opCreate          opcode = 1
	opDelete          opcode = 2
	opExists          opcode = 3
	opGetData         opcode = 4
	opSetData         opcode = 5
	opGetChildren     opcode = 8
	opCheck           opcode = 13
	opMulti           opcode = 14
	opCreateWithStat  opcode = 15
	opRemoveWatches   opcode = 18
	opCreateContainer opcode = 19
	opMultiRead       opcode = 22
	opAuth            opcode = 100
	opAddWatch        opcode = 106
	opCloseSession    opcode = -11
)

const (
	anyVersion = -1

	watchNode    = 0 // persistent
	watchSubtree = 1 // persistent and recursive
	watchAny     = 3 // for removal

	// maxRequest is the default jute.maxbuffer. A server hangs up on more.
	maxRequest = 1<<20 - 1
)

// A request is a call to the server, or one step of a multi.
type request struct {
	op    opcode
	path  string
	data  []byte
	null  bool  // send no data at all, which the server tells from empty data
	arg   int32 // a version, create flags or a kind of watch
	acl   []zk.ACL
	steps []request
}

func exists(path string) request      { return request{op: opExists, path: path} }
func getData(path string) request     { return request{op: opGetData, path: path} }
func getChildren(path string) request { return request{op: opGetChildren, path: path} }
func multi(steps ...request) request  { return request{op: opMulti, steps: steps} }

func check(path string, version int32) request {
	return request{op: opCheck, path: path, arg: version}
}

func remove(path string, version int32) request {
	return request{op: opDelete, path: path, arg: version}
}

func setData(path string, data []byte, version int32) request {
	return request{op: opSetData, path: path, data: data, arg: version}
}

func create(path string, data []byte, flags int32, acl []zk.ACL) request {
	return request{op: opCreate, path: path, data: data, arg: flags, acl: acl}
}

func createContainer(path string, acl []zk.ACL) request {
	return request{op: opCreateContainer, path: path, arg: zk.FlagContainer, acl: acl}
}

// appendFrame appends the request with its length and header.
func (r request) appendFrame(b []byte, xid int32) []byte {
	start := len(b)
	b = r.appendBody(appendInt(appendInt(appendInt(b, 0), xid), int32(r.op)))
	binary.BigEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}

func (r request) appendBody(b []byte) []byte {
	switch r.op {
	case opExists, opGetData, opGetChildren:
		return append(appendText(b, r.path), 0) // no one-shot watch
	case opCheck, opDelete, opAddWatch, opRemoveWatches:
		return appendInt(appendText(b, r.path), r.arg)
	case opSetData:
		return appendInt(r.appendData(appendText(b, r.path)), r.arg)
	case opCreate, opCreateContainer:
		return appendInt(appendACL(r.appendData(appendText(b, r.path)), r.acl), r.arg)
	case opAuth:
		return r.appendData(appendText(appendInt(b, 0), "digest"))
	case opMulti, opMultiRead:
		for _, step := range r.steps {
			b = step.appendBody(appendStepHeader(b, step.op, 0))
		}
		return appendStepHeader(b, opError, 1)
	default:
		return b
	}
}

func (r request) appendData(b []byte) []byte {
	if r.null {
		return appendInt(b, -1)
	}
	return appendText(b, r.data)
}

func appendStepHeader(b []byte, op opcode, last byte) []byte {
	return appendInt(append(appendInt(b, int32(op)), last), -1)
}

func appendACL(b []byte, acl []zk.ACL) []byte {
	b = appendInt(b, int32(len(acl)))
	for _, entry := range acl {
		b = appendText(appendText(appendInt(b, entry.Perms), entry.Scheme), entry.ID)
	}
	return b
}

func appendInt(b []byte, n int32) []byte { return binary.BigEndian.AppendUint32(b, uint32(n)) }

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(appendInt(b, int32(len(text))), text...)
}
