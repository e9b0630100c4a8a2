"""Where the servers are. PostgreSQL's password is in PGPASSWORD."""

import os

DATABASE_URL = os.environ.get("HYBRID_SEARCH_DATABASE_URL", "postgresql://search@127.0.0.1:8705/postgres")
CACHE_URL = os.environ.get("HYBRID_SEARCH_CACHE_URL", "redis://127.0.0.1:8706")
