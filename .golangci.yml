version: "2"

run:
  build-tags: [interop]
  tests: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - lll
    - makezero
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        one-json-library:
          deny:
            - {pkg: encoding/json, desc: "use github.com/go-json-experiment/json, or its v1 package"}
        one-abi-library:
          files: ["!$test", "!**/test/**", "!**/internal/devnet/**", "!**/internal/demo/**"]
          deny:
            - {pkg: github.com/ethereum/go-ethereum/accounts/abi, desc: "decode with internal/abi, and encode with chain.Encode"}
    gocognit:
      min-complexity: 20
    lll:
      line-length: 140
      tab-width: 4
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
