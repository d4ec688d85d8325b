// Package scenarios holds tests only. Each puts requests to the real daemon,
// over a real go-ethereum node, and checks the verdicts.
package scenarios
