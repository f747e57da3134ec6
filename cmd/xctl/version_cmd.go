package main

import "fmt"

// version is set by the linker.
var version = "development"

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Println("xbatch", version)
	return err
}
