version: 2
project_name: agentpkg

before:
  hooks:
    - sh -c 'mkdir -p completions && go build -trimpath -o completions/generate ./cmd/agentpkg && for shell in bash zsh fish; do completions/generate completion $shell > completions/agentpkg.$shell; done'

builds:
  - &build
    id: common
    main: ./cmd/agentpkg
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.releaseVersion={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, darwin_arm64, windows_amd64]
  - <<: *build
    id: other
    targets: [linux_arm64, darwin_amd64, windows_arm64]
    # Checks build one target for each system, to stay quick.
    skip: '{{ isEnvSet "AGENTPKG_ONE_TARGET_EACH" }}'

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, docs/*, completions/agentpkg.*]

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb]
    maintainer: The agentpkg maintainers
    description: Installs agent plugins from any ecosystem, and makes them work in every agent
    section: devel
    suggests: [git, openssh-client]
    contents:
      - src: completions/agentpkg.bash
        dst: /usr/share/bash-completion/completions/agentpkg
      - src: completions/agentpkg.zsh
        dst: /usr/share/zsh/vendor-completions/_agentpkg
      - src: completions/agentpkg.fish
        dst: /usr/share/fish/vendor_completions.d/agentpkg.fish

changelog:
  disable: true
