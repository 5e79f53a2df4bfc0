"""The browser's server, state and pages."""
