//go:build guards

package store

import "embed"

// embedded holds what `make guards` has built.
//
//go:embed guards/xguard-amd64 guards/xguard-arm64
var embedded embed.FS
