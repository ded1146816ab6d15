version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nolintlint, unconvert, unparam, usetesting, wastedassign]
  settings:
    errcheck:
      # Messages for people: there is nowhere to report a failure to print one.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, io.WriteString]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
