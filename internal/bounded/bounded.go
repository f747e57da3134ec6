// Package bounded waits for work that may hang, such as a read from a file system that has gone away.
package bounded

import "time"

// Call returns what work does, or false if that takes longer than limit. The work then goes on aside.
// A panic in it is the caller's for as long as that waits, and is dropped after that.
func Call[T any](limit time.Duration, work func() T) (result T, inTime bool) {
	results := make(chan T, 1)
	panics := make(chan any, 1)
	go func() {
		defer func() {
			if fault := recover(); fault != nil {
				panics <- fault
			}
		}()
		results <- work()
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case result = <-results:
		return result, true
	case fault := <-panics:
		panic(fault)
	case <-timer.C:
		return result, false
	}
}

// Run is Call for work without a result.
func Run(limit time.Duration, work func()) (inTime bool) {
	_, inTime = Call(limit, func() bool {
		work()
		return true
	})
	return inTime
}
