"""The adapters for PostgreSQL. They work at its wire protocol, so types and exceptions are the drivers' own.

    driver ──bytes──▶ Backend ──Statement──▶ Link ──▶ Session.answer
                                              └─────▶ Upstream, the real server, for a live call

A driver is connected to a `Backend`, which plays the server's part. It has no thread: the driver's own waits
run it, in the caller's thread or task, so the clock and the names of tasks hold.

The backend keeps prepared statements to itself, and makes one call of each statement that is executed. So a
cassette does not depend on what a driver has prepared or cached, nor on which connection it used.

No module here imports its library at the top. A worker may load it first, to save its cases the time.
"""
