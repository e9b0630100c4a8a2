format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: GET
      url: http://127.0.0.1:8741/ticket
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:13 GMT
        Content-Type: application/json
        Content-Length: 13
      body: |-
        {"ticket": 1}
  - request:
      method: GET
      url: http://127.0.0.1:8741/ticket
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:13 GMT
        Content-Type: application/json
        Content-Length: 13
      body: |-
        {"ticket": 2}
  - request:
      method: GET
      url: http://127.0.0.1:8741/ticket
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:13 GMT
        Content-Type: application/json
        Content-Length: 13
      body: |-
        {"ticket": 3}
run:
  recorded: "2027-01-02T16:28:13.220Z"
  seed: 6406415545515692917
  calls:
    shop:
    - {order: 1, ms: 201, by: "get#1"}
    - {order: 2, ms: 401, by: "get#2"}
    - {order: 3, ms: 601, by: "get#3"}
end: true
