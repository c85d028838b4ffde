// Package kit is what conformance cases are written with.
//
// # Adding cases
//
// Give a recipe a package of its own under conformance/internal that exports
// Cases, a list of [Case], and add one line for it to conformance/areas.go. The
// cases then run on every backend, and under testing/synctest on the one in
// memory. Package mutex is the model.
//
//	func waiterFollowsHolder(e *kit.Env) {
//		a, b := e.Client(), e.Client()
//		held := kit.Must(lock.NewMutex(a.Client, "/l").Acquire(e.Context()))
//		next := kit.Start(e, func() (*lock.Hold, error) { return lock.NewMutex(b.Client, "/l").Acquire(e.Context()) })
//		e.AwaitEntries(2, "a waiter joins the line")
//		kit.Quiet(e, next.Done, "a lock has one holder")
//
//		e.NoError(held.Release(e.Context()), "a holder releases")
//		e.NoError(next.Value("a release lets the next waiter in").Release(e.Context()), "a holder releases")
//		e.WantClean()
//	}
//
// A case has a namespace to itself, and runs beside others. Word each message as
// the rule that holds, since a backend's author will read it when it does not.
// Never ask which backend it is, and never skip.
//
//   - Check with [Env.Require], [Env.NoError], [Env.WantError] and [Equal]. They end
//     the case, as does [Must] or a panic.
//   - Start goroutines with [Start], [Env.Go] and [Env.Parallel].
//   - Wait with [Await], [Env.AwaitEntries], [Env.AwaitState] and, where there is no
//     event, [Env.Eventually]. [Quiet] checks that something does not happen.
//   - Break a client's traffic with its Net: Cut, Reset, DropReplies, HoldRequests,
//     Heal. On a real server that is a TCP proxy.
//   - Break one call, pause it or count calls with its Link, and package faults:
//     c.Link.On(faults.Writes(driver.Delete), faults.LoseReply). A hook runs on the
//     client's goroutine, so wrap any check in it: <-e.Go(func() { ... }).
//   - End a session on the server with c.Link.Expire, which takes no time. Only a
//     case about the deadline itself should use [ShortLived] and Cut: that takes up
//     to two TTLs.
//   - Call [Env.WantClean] once all is released. That no goroutine outlives the
//     clients is checked for every case.
//   - Give each recipe a [Sweep], which puts every fault at every call and on
//     the wire, and a workload in package schedules.
//
// To run one area:
//
//	go test ./backends/memory -run TestConformance/mutex
package kit
