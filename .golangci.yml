version: "2"
linters:
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions:
        # Nothing was written through these, so closing them cannot lose data.
        - (*os.File).Close
        - (io.Closer).Close
        - (io/fs.File).Close
        - syscall.Close
        - golang.org/x/sys/unix.Close
        # A message that cannot be printed has nowhere else to go.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        # What is left of a temporary directory harms nothing.
        - os.RemoveAll
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
