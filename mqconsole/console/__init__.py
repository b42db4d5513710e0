"""The project itself: settings, URLs, the server, the workers, the command and the demo."""
