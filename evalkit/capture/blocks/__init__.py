"""Records and replays a block of code in the caller's own process, for `use_cassette`.

A worker patches its process before the target is imported, and for good. A block finds clients, connections
and keys that are older than it is, and must leave the process as it was. It has the real clock.

    block.py            opens a session and the patches, and closes them
    sessions.py         the session of a replay, and the one between blocks
    recorder.py         the session of a recording
    prompt_playback.py  answers without the recorded latencies
    keys.py             keys that were read before the block, or that this machine lacks
    older_clients.py    connections that were made before the block
    later_use.py        connections that are used after it
"""
