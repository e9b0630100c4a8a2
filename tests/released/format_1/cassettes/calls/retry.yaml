format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: GET
      url: http://127.0.0.1:8741/flaky
    response:
      status: 500 Internal Server Error
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:13 GMT
        Content-Type: text/plain; charset=utf-8
        Content-Length: 9
      body: |-
        try again
  - request:
      method: GET
      url: http://127.0.0.1:8741/flaky
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:13 GMT
        Content-Type: application/json
        Content-Length: 22
      body: |-
        {"state": "recovered"}
run:
  recorded: "2027-01-02T16:28:13.857Z"
  seed: 4034294339240836042
  calls:
    shop:
    - {order: 1, ms: 1}
    - {order: 2, ms: 1}
end: true
