// Package interop holds the tests that meet software which we did not write.
// They need the build tag interop, and npm ci in this folder.
package interop
