format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: POST
      url: http://127.0.0.1:8741/echo
      headers: |-
        Content-Type: application/x-www-form-urlencoded
      body: |-
        name=th%C3%A9+vert
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 48
      body: |-
        {"method": "POST", "body": "name=th%C3%A9+vert"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/absent
    response:
      status: 404 Not Found
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: text/plain; charset=utf-8
        Content-Length: 12
      body: |-
        no such path
run:
  recorded: "2027-01-02T16:28:14.783Z"
  seed: 4304019352086343635
  calls:
    shop:
    - {order: 1, ms: 2}
    - {order: 2, ms: 1}
end: true
