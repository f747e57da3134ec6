package main

import "fmt"

// These are set by the linker.
var (
	version = "development"
	commit  = "unknown"
)

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Printf("xbatch %s (commit %s)\n", version, commit)
	return err
}
