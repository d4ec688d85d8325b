// Package faults breaks things around a real daemon process while it is under load,
// and then holds it to its promises. It has only tests; docs/internals/testing.md says how to run them.
package faults
