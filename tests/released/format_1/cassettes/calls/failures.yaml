format: evalkit-cassette/1
engines:
  "127.0.0.1:8742":
  - request:
      method: GET
      url: http://127.0.0.1:8742/
    error:
      kind: refused
      phase: connect
      message: "[Errno 111] Connection refused"
  - request:
      method: GET
      url: http://127.0.0.1:8742
    error:
      kind: refused
      phase: connect
      message: "[Errno 111] Connection refused"
  mirror:
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=never&seconds=5
    error:
      kind: timeout
      phase: read
      message: timed out
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=never&seconds=5
    error:
      kind: timeout
      phase: read
      message: timed out
  shop:
  - request:
      method: GET
      url: http://127.0.0.1:8741/reset
    error:
      kind: reset
      phase: read
      message: "[Errno 104] Connection reset by peer"
  - request:
      method: GET
      url: http://127.0.0.1:8741/reset
    error:
      kind: reset
      phase: read
      message: "[Errno 104] Connection reset by peer"
  - request:
      method: GET
      url: http://127.0.0.1:8741/cut-off
    response:
      status: 200 OK
      headers: |-
        Content-Type: text/plain
        Content-Length: 100
      body: |-
        the start
    error:
      kind: disconnected
      phase: read
  - request:
      method: GET
      url: http://127.0.0.1:8741/cut-off
    response:
      status: 200 OK
      headers: |-
        Content-Type: text/plain
        Content-Length: 100
      body: |-
        the start
    error:
      kind: disconnected
      phase: read
      message: peer closed connection without sending complete message body (received 9 bytes, expected 100)
run:
  recorded: "2027-01-02T16:28:13.329Z"
  seed: 5456050217625516675
  calls:
    "127.0.0.1:8742":
    - {order: 1}
    - {order: 2}
    mirror:
    - {order: 3, silence: 1000}
    - {order: 4, silence: 1000}
    shop:
    - {order: 5, ms: 1}
    - {order: 6, ms: 1}
    - {order: 7}
    - {order: 8, ms: 1, transfer: 1}
end: true
