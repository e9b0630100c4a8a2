"""A FastAPI service that searches PostgreSQL by words and by vectors, with a result cache in Redis."""
