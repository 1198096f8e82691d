# The client scenarios of @modelcontextprotocol/conformance that test optional
# extensions, which agentpkg does not claim.
client:
  # Logins of a machine, or through an employer's identity provider. agentpkg
  # logs a person in, with a browser.
  - auth/client-credentials-basic
  - auth/client-credentials-jwt
  - auth/enterprise-managed-authorization
  - auth/wif-jwt-bearer
  # Tokens that are bound to a key.
  - auth/dpop
  - auth/dpop-nonce
  # Reading skills from a server. agentpkg reads them from packages.
  - sep-2640-client-no-prefetch
  - sep-2640-client-verify-digest
  - sep-2640-client-verify-size
  - sep-2640-client-verify-frontmatter
