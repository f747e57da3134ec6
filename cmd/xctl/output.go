package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"

	"xbatch/internal/ui"
)

func printJSON[T any](value T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(value)
}

// saySkipped names input that a command has done without. Names of files hold anything.
func saySkipped(what string) { fmt.Fprintln(os.Stderr, "xctl: skipped", ui.OneLine(what)) }

// newBar shows the progress through that many things, on a terminal.
func newBar(total int, things string) *progressbar.ProgressBar {
	return progressbar.NewOptions(total,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(ui.OnTerminal()),
		progressbar.OptionSetDescription(things),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond),
	)
}
