"""What the pages, API and tasks of every app share."""
