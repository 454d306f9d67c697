"""The server and its web UI. It needs the `ui` extra."""
