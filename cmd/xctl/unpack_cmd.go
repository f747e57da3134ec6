package main

import "xbatch/internal/store"

type unpackCmd struct{}

func (unpackCmd) Run() error {
	_, err := store.Open(store.Installed(store.Prefix()))
	return err
}
