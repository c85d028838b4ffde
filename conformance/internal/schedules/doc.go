// Package schedules runs the recipes together, on the backend in memory and a
// fake clock, under faults that a seed picks. It consists of tests.
//
// A schedule has three parts. In the storm, several processes act at random
// while their calls are delayed, reordered and lost, and while they are cut off,
// expired, evicted and closed. Each workload checks its invariant as it goes. In
// the calm, all that was under way must end, and all views must converge. Last,
// no entry, watch or goroutine may be left.
//
//	go test ./conformance/internal/schedules                                  # 2,000 schedules; 200 with -short
//	QUORATE_TEST_LONG=1 go test -timeout 1h ./conformance/internal/schedules  # 50,000 new ones
//	QUORATE_TEST_SEED=321 go test ./conformance/internal/schedules            # one, many times over
//
// A failure prints every call that reached the store, and the rule that was broken.
//
// To add a recipe, write a workload and list it in workloads.
package schedules
