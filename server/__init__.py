"""The Flask app, the HTTP API and sign-in."""
