# The client scenarios of @modelcontextprotocol/conformance that test optional
# extensions, which agentpkg does not claim.
#
# The four sep-2640 scenarios do not apply either, as agentpkg reads skills from
# packages and not from servers. They run no checks, so they cannot be listed.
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
