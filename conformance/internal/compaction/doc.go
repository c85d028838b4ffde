// Package compaction tests what the suite cannot ask of every backend: that
// watchers recover once etcd has discarded the history that they missed.
package compaction
