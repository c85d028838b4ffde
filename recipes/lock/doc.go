// Package lock has fair, fenced locks that work across processes: [Mutex],
// [ReentrantMutex], [RWMutex], [Semaphore], and [Multi] for several at once.
//
// Acquiring a lock returns a [Hold]. Its context ends before the server can give
// the lock to anyone else, unless the process is paused or someone deletes its
// entry. For those cases the hold has a token and a guard, with which the
// resource that the lock protects can refuse a holder that is too late.
//
// [Contenders] shows who holds a lock and who waits. [Revoke] asks a holder to
// let go, and [Evict] removes one.
package lock
