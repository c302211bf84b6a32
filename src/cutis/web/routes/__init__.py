"""The endpoints. A module's `api` is public, and its `for_pages` serves the app alone."""
