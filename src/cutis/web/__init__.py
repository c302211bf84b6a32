"""The web app and the HTTP API. They only call the library."""
