"""People sign in to the console with OpenID Connect. It is off until `[sign_in]` is configured."""
