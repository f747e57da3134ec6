version: "2"
linters:
  enable:
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        # These decide, and must be testable without a process, a file or a cluster.
        pure:
          files:
            - "**/internal/{job,plan,record,settings,shell,survey,usage}/*.go"
            - "**/internal/settings/xflag/*.go"
            - "**/internal/slurm/options/*.go"
            - "**/internal/node/{lifecycle,oom,proctree,wire}/*.go"
            - "**/internal/node/lifecycle/*/*.go"
            - "**/internal/record/news/*.go"
            - "**/{rewrite,templates}/*.go"
            - "!$test"
          list-mode: lax
          allow:
            - xbatch/internal/job
            - xbatch/internal/node/lifecycle
            - xbatch/internal/node/oom
            - xbatch/internal/node/proctree
            - xbatch/internal/node/wire
            - xbatch/internal/plan
            - xbatch/internal/record$
            - xbatch/internal/record/news
            - xbatch/internal/settings
            - xbatch/internal/shell
            - xbatch/internal/slurm/options
            - xbatch/internal/survey
            - xbatch/internal/usage
          deny:
            - { pkg: os, desc: a pure package does no I/O }
            - { pkg: xbatch/internal, desc: a pure package imports no adapter }
        # The guard is in every job's memory, so it links no TOML or kong.
        node:
          files: ["**/internal/node/**", "!$test"]
          deny:
            - { pkg: xbatch/internal/login, desc: that runs on the login node }
            - { pkg: xbatch/internal/xctl, desc: that is a part of xctl }
        metrics:
          files: ["!**/internal/xctl/metrics/*.go"]
          deny:
            - { pkg: github.com/prometheus, desc: only xctl needs it }
        login:
          files: ["**/internal/login/**", "!$test"]
          deny:
            - { pkg: xbatch/internal/xctl, desc: that is a part of xctl }
    lll:
      line-length: 120
      tab-width: 4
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
