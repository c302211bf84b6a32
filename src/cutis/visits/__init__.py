"""The same skin across views and visits."""
