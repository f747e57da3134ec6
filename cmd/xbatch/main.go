// Command xbatch is a drop-in front end for sbatch.
package main

import (
	"os"

	"xbatch/internal/cli"
	"xbatch/internal/guard"
)

func main() {
	if guard.Invoked() { // a build without an embedded guard uses a copy of itself
		guard.Main(os.Args[1:]).Exit()
	}
	cli.Batch(os.Args[1:], os.Environ()).Exit()
}
