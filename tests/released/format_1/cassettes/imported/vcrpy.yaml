format: evalkit-cassette/1
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=rooibos
    match: no-headers
    response:
      status: 200 OK
      headers: |-
        Content-Type: application/json
      body: |-
        {"results": [{"id": "rooibos"}]}
run:
  calls:
    "127.0.0.1:8741":
    - {order: 1}
end: true
