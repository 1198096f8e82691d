server:
  # They read resources at test:// addresses, or prompts with fixed arguments and
  # media. Our resources and prompts are skills.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  # We do not declare completions.
  - completion-complete
  # They need a tool that logs, or that asks the client for something. None of ours does.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-missing-input-response
  - input-required-result-non-tool-request
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  # They need a tool that changes a list on demand. TestChangesAreAnnounced covers the notices.
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
