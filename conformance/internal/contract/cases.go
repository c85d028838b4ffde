// Package contract checks a driver against the rules of package driver, with no
// coord in between.
package contract

import "github.com/quorate-go/quorate/conformance/internal/kit"

// Cases lists this package's cases, those that take longest first.
var Cases = []kit.Case{
	{Name: "AgreesWithAModel", Run: agreesWithAModel},

	{Name: "ExpiryIsFinalAndNeverEarly", Run: expiryIsFinalAndNeverEarly},
	{Name: "RenewalsKeepASession", Run: renewalsKeepASession},
	{Name: "CallsEndWithTheirContext", Run: callsEndWithTheirContext},
	{Name: "OpenNeedsTheServer", Run: openNeedsTheServer},
	{Name: "OpenRefusesUnknownOptions", Run: openRefusesUnknownOptions},
	{Name: "CloseEndsTheSession", Run: closeEndsTheSession},
	{Name: "SessionSurvivesAReset", Run: sessionSurvivesAReset},
	{Name: "LostReplyIsNotDefinite", Run: lostReplyIsNotDefinite},
	{Name: "LateRequestIsNotDefinite", Run: lateRequestIsNotDefinite},

	{Name: "CreateSetDelete", Run: createSetDelete},
	{Name: "Conditions", Run: conditions},
	{Name: "RecreatedNodeHasANewVersion", Run: recreatedNodeHasANewVersion},
	{Name: "Directories", Run: directories},
	{Name: "DeleteSparesChildren", Run: deleteSparesChildren},
	{Name: "EphemeralNodesAreLeaves", Run: ephemeralNodesAreLeaves},
	{Name: "SetKeepsTheOwner", Run: setKeepsTheOwner},
	{Name: "SequentialNodes", Run: sequentialNodes},
	{Name: "Scopes", Run: scopes},
	{Name: "ReadsAreCurrent", Run: readsAreCurrent},
	{Name: "SlicesAreNotShared", Run: slicesAreNotShared},

	{Name: "CommitIsAtomic", Run: commitIsAtomic},
	{Name: "CheckAndWriteOnePath", Run: checkAndWriteOnePath},
	{Name: "Receipts", Run: receipts},
	{Name: "MostOperations", Run: mostOperations},
	{Name: "MostAncestors", Run: mostAncestors},
	{Name: "MostBytes", Run: mostBytes},
	{Name: "LongestAndDeepestPaths", Run: longestAndDeepestPaths},
	{Name: "OddNames", Run: oddNames},

	{Name: "OneCreateWins", Run: oneCreateWins},
	{Name: "CompareAndSetLosesNothing", Run: compareAndSetLosesNothing},
	{Name: "DeleteAgainstChildCreate", Run: deleteAgainstChildCreate},
	{Name: "EphemeralAgainstChildCreate", Run: ephemeralAgainstChildCreate},
	{Name: "CompareAndSetAgainstRecreate", Run: compareAndSetAgainstRecreate},
	{Name: "EntriesSeeTheirElders", Run: entriesSeeTheirElders},
	{Name: "ListingsAreSnapshots", Run: listingsAreSnapshots},

	{Name: "WatchFollowsANode", Run: watchFollowsANode},
	{Name: "WatchFollowsChildren", Run: watchFollowsChildren},
	{Name: "WatchFollowsASubtree", Run: watchFollowsASubtree},
	{Name: "WatchStartsCurrentWithNoGap", Run: watchStartsCurrentWithNoGap},
	{Name: "WatchNeverGoesBack", Run: watchNeverGoesBack},
	{Name: "WatchedNamesWereReal", Run: watchedNamesWereReal},
	{Name: "WatchCatchesUpOrFails", Run: watchCatchesUpOrFails},
	{Name: "SlowWatcherBlocksNobody", Run: slowWatcherBlocksNobody},
	{Name: "WatchEndsWhenAsked", Run: watchEndsWhenAsked},
}
