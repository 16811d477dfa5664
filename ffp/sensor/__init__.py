"""The sensor build: what it reports, and how it is told what to do."""
