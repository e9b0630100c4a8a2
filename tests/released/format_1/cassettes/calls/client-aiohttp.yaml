format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: POST
      url: http://127.0.0.1:8741/echo
      headers: |-
        Content-Type: application/json
      form: escaped
      body: |-
        {"name": "龙井"}
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 60
      body: |-
        {"method": "POST", "body": "{\"name\": \"\\u9f99\\u4e95\"}"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/body/gzip
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Encoding: gzip
        Content-Length: 35
      body: |-
        {"packed":true}
run:
  recorded: "2027-01-02T16:28:14.893Z"
  seed: 2118424839092573665
  calls:
    shop:
    - {order: 1, ms: 2}
    - {order: 2}
end: true
