// Package promises checks what package coord promises on every backend.
package promises

import "github.com/quorate-go/quorate/conformance/internal/kit"

// Cases lists this package's cases, those that wait on the clock first.
var Cases = []kit.Case{
	{Name: "DeadlineComesBeforeExpiry", Run: deadlineComesBeforeExpiry},
	{Name: "WatchSaysWhenItIsStale", Run: watchSaysWhenItIsStale},
	{Name: "CloseWithASilentServer", Run: closeWithASilentServer},
	{Name: "CloseEndsEveryCall", Run: closeEndsEveryCall},
	{Name: "OpenGivesUpOnASilentServer", Run: openGivesUpOnASilentServer},
	{Name: "FailedRenewalsDisturbNothing", Run: failedRenewalsDisturbNothing},
	{Name: "NewSessionAfterExpiry", Run: newSessionAfterExpiry},

	{Name: "Nodes", Run: nodes},
	{Name: "SequentialNodes", Run: sequentialNodes},
	{Name: "AncestorsAreImplicit", Run: ancestorsAreImplicit},
	{Name: "DataIsPlain", Run: dataIsPlain},
	{Name: "Namespaces", Run: namespaces},
	{Name: "Transactions", Run: transactions},
	{Name: "BadInputSendsNothing", Run: badInputSendsNothing},
	{Name: "ReadsAreCurrent", Run: readsAreCurrent},

	{Name: "LostReplyIsNoFalseConflict", Run: lostReplyIsNoFalseConflict},
	{Name: "WritesHappenOnceOnABadNetwork", Run: writesHappenOnceOnABadNetwork},
	{Name: "ConcurrentWritesKeepTheirOwnOutcomes", Run: concurrentWritesKeepTheirOwnOutcomes},
	{Name: "UnknownOutcomeIsReported", Run: unknownOutcomeIsReported},
	{Name: "FencingIsReportedFirst", Run: fencingIsReportedFirst},
	{Name: "PayloadGoesWithItsSession", Run: payloadGoesWithItsSession},
	{Name: "GuardsFence", Run: guardsFence},
	{Name: "SweepNodes", Run: sweepNodes},
	{Name: "SweepTransaction", Run: sweepTransaction},
	{Name: "SweepClaim", Run: sweepClaim},
	{Name: "SweepClaimWithWrites", Run: sweepClaimWithWrites},

	{Name: "WatchesCarryState", Run: watchesCarryState},
	{Name: "WatchesOutlastOutages", Run: watchesOutlastOutages},
	{Name: "SlowReaderBlocksNobody", Run: slowReaderBlocksNobody},
	{Name: "ManyWatchesOutlastAReset", Run: manyWatchesOutlastAReset},
	{Name: "SweepWatch", Run: sweepWatch},
}
