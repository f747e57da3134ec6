// Package shipped holds the policy that is built into xbatch.
package shipped

import "embed"

// Files are the built-in policy files.
//
//go:embed *.toml
var Files embed.FS
