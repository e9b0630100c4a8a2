"""Records and replays a block of code in the caller's own process, for `use_cassette`.

A worker patches its process before the target is imported, and for good. A block finds clients, connections
and keys that are older than it is, and must leave the process as it was. It has the real clock.

    block.py            opens a session and the patches, and closes them
    sessions.py         the session of a replay, and the one between blocks
    recorder.py         the session of a recording
    prompt_playback.py  answers without the recorded latencies
    loop_skipping.py    lets an event loop's timers see those latencies
    keys.py             keys that were read before the block, or that this machine lacks
    older_clients.py    connections that were made before the block
    older_psycopg2.py   those of psycopg2, which Python cannot stop
    native_watch.py     connections that go around Python
    open_sockets.py     lists the process's sockets for those two
    later_use.py        connections that are used after it
"""
