"""Training the model that traces a tool call to who asked for it."""
