// Package kit is what conformance cases are written with.
package kit
