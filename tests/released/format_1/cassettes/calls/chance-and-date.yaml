format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: POST
      url: http://127.0.0.1:8741/echo?nonce=07307892
      headers: |-
        Content-Type: application/json
      body: |-
        {"id": "81efe296-74fd-47f6-a259-006be00199b7", "draw": 0.31126736677442035, "day": "2027-01-02"}
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 136
      form: json-spaced
      body: |-
        {
          "method": "POST",
          "body": "{\"id\": \"81efe296-74fd-47f6-a259-006be00199b7\", \"draw\": 0.31126736677442035, \"day\": \"2027-01-02\"}"
        }
run:
  recorded: "2027-01-02T16:28:14.714Z"
  seed: 4841930805632158889
  calls:
    shop:
    - {order: 1, ms: 1}
end: true
