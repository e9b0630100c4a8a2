format: evalkit-cassette/1
secrets:
  SHOP_PASSWORD: __SECRET_SHOP_PASSWORD__
engines:
  shop:
  - request:
      method: POST
      url: http://127.0.0.1:8741/sign-in
      headers: |-
        Content-Type: application/x-www-form-urlencoded
      body: |-
        user=mei&password=__SECRET_SHOP_PASSWORD__
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Set-Cookie: sessionid=__SECRET_cookie_sessionid__; Path=/; HttpOnly
        Content-Type: application/json
        Content-Length: 19
      body: |-
        {"signed_in": true}
  - request:
      method: GET
      url: http://127.0.0.1:8741/account
      headers: |-
        Cookie: sessionid=__SECRET_cookie_sessionid__
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 38
      body: |-
        {"by_token": false, "by_cookie": true}
run:
  recorded: "2027-01-02T16:28:14.684Z"
  seed: 7315486640299579859
  calls:
    shop:
    - {order: 1, ms: 1}
    - {order: 2}
end: true
