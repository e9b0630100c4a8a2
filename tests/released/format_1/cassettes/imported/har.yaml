format: evalkit-cassette/1
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=oolong
    match: no-headers
    response:
      status: 200 OK
      headers: |-
        Content-Type: application/json
      body: |-
        {"results": [{"id": "oolong"}]}
run:
  recorded: "2024-05-01T08:30:00.000Z"
  calls:
    "127.0.0.1:8741":
    - {order: 1}
end: true
