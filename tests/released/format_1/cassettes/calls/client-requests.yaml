format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: PUT
      url: http://127.0.0.1:8741/echo
      headers: |-
        X-Shelf: top
      form: base64
      body: |-
        AP+A
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 39
      body:
      - "{\"method\": \"PUT\", \"body\": \"\\u0000ÿ\u0080\"}"
  - request:
      method: GET
      url: http://127.0.0.1:8741/moved
    response:
      status: 302 Found
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Location: /config
        Content-Type: text/plain; charset=utf-8
        Content-Length: 0
  - request:
      method: GET
      url: http://127.0.0.1:8741/config
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 16
      body: |-
        {"region": "eu"}
run:
  recorded: "2027-01-02T16:28:14.742Z"
  seed: 6452317221546820853
  calls:
    shop:
    - {order: 1, ms: 1}
    - {order: 2, ms: 1}
    - {order: 3}
end: true
