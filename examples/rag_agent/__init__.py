"""An agent that answers questions from a handbook."""
