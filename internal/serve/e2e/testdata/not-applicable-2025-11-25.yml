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
  # Nor logging, nor subscriptions to single resources.
  - tools-call-with-logging
  - resources-subscribe
  - resources-unsubscribe
  # They need a session, and the server is stateless.
  - server-sse-polling
  - server-sse-multiple-streams
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
