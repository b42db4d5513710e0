"""Who owns a topic, where it is placed, and the requests that create, change and delete it."""
