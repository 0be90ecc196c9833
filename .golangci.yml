version: "2"

run:
  allow-serial-runners: true # wait for another run rather than fail

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asasalint
    - bidichk
    - copyloopvar
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - mirror
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - predeclared
    - reassign
    - revive
    - sloglint
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    govet:
      enable: [deepequalerrors, nilness, sortslice, unusedwrite]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - require-error # a table of errors should report every row
    thelper:
      # The bodies given to synctest.Test and to benchmark tables are not helpers.
      test: { begin: false }
      benchmark: { begin: false }
  exclusions:
    presets:
      - std-error-handling # Close, Flush, and printing to a terminal

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/signalbox-router/signalbox]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
