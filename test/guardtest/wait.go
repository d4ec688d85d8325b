package guardtest

import "time"

// Eventually tries a condition until it holds, and reports whether it did so within the limit.
func Eventually(limit time.Duration, holds func() bool) bool {
	deadline := time.Now().Add(limit)
	for !holds() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}
