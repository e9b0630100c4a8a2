format: evalkit-cassette/1
secrets:
  SHOP_API_KEY: __SECRET_SHOP_API_KEY__
engines:
  shop:
  - request:
      method: GET
      url: http://127.0.0.1:8741/keyed
      headers: |-
        X-Api-Key: __SECRET_SHOP_API_KEY__
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 71
      body: |-
        {"accepted": true, "echo": "your key is __SECRET_SHOP_API_KEY__"}
  - request:
      method: GET
      url: http://127.0.0.1:8741/keyed?api_key=__SECRET_SHOP_API_KEY__
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 71
      body: |-
        {"accepted": true, "echo": "your key is __SECRET_SHOP_API_KEY__"}
run:
  recorded: "2027-01-02T16:28:14.592Z"
  seed: 2311050083141414361
  calls:
    shop:
    - {order: 1, ms: 1}
    - {order: 2}
end: true
