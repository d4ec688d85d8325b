version: 2

builds:
  - id: clearwatch
    main: ./cmd/clearwatch
    env: [CGO_ENABLED=0]
    # Not Windows: a reload needs SIGHUP, and the home's secrets rest on file modes.
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/clearwatch/clearwatch/daemon.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - id: clearwatch-signer
    main: ./cmd/clearwatch-signer
    binary: clearwatch-signer
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README.md, CHANGELOG.md, docs/*.md, docs/*/*.md, docs/*/*.png, configs/*.yaml, configs/*.service, configs/nats/*]

checksum:
  name_template: checksums.txt

changelog:
  disable: true # see CHANGELOG.md

release:
  draft: true
