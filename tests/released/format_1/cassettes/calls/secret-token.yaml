format: evalkit-cassette/1
secrets:
  SHOP_PASSWORD: __SECRET_SHOP_PASSWORD__
engines:
  shop:
  - request:
      method: POST
      url: http://127.0.0.1:8741/login
      headers: |-
        Content-Type: application/json
      body: |-
        {"user":"mei","password":"__SECRET_SHOP_PASSWORD__"}
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 71
      body: |-
        {"access_token": "__SECRET_access_token__", "expires_in": 3600}
  - request:
      method: GET
      url: http://127.0.0.1:8741/account
      headers: |-
        Authorization: Bearer __SECRET_access_token__
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 38
      body: |-
        {"by_token": true, "by_cookie": false}
run:
  recorded: "2027-01-02T16:28:14.622Z"
  seed: 5601683836080113205
  calls:
    shop:
    - {order: 1, ms: 2}
    - {order: 2, ms: 1}
end: true
