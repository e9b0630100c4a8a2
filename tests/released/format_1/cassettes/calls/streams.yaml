format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: POST
      url: http://127.0.0.1:8741/sse
      headers: |-
        Content-Type: application/json
      body: |-
        {"stream":true}
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
      form: escaped events newline
      body: |-
        data: {"choices": [{"delta": {"content": "Green "}}]}
        : ping
        data: {"choices": [{"delta": {"content": "thé"}}]}
        data: [DONE]
  - request:
      method: GET
      url: http://127.0.0.1:8741/ndjson
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/x-ndjson
        Transfer-Encoding: chunked
      form: newline
      body: |-
        {"response": "Black "}
        {"response": "tea"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/pieces
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
      form: crlf events newline
      body: |-
        data: 茶
        data: b
run:
  recorded: "2027-01-02T16:28:13.988Z"
  seed: 8746736618194386303
  calls:
    shop:
    - {order: 1, ms: 2, transfer: 200}
    - {order: 2, ms: 1, transfer: 100}
    - {order: 3, transfer: 202, pieces: [2, 6, 13, 3]}
end: true
