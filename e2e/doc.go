// Package e2e tests what takes more than one process, on the real servers.
package e2e
