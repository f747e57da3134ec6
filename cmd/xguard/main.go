// Command xguard is the guard. It is built first and embedded in xbatch, and is never on PATH.
package main

import (
	"os"

	"xbatch/internal/guard"
)

func main() { guard.Main(os.Args[1:]).Exit() }
