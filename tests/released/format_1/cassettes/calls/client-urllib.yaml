format: evalkit-cassette/1
engines:
  shop:
  - request:
      method: POST
      url: http://127.0.0.1:8741/echo
      headers: |-
        Content-Type: application/x-www-form-urlencoded
      body: |-
        name=assam
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:14 GMT
        Content-Type: application/json
        Content-Length: 40
      body: |-
        {"method": "POST", "body": "name=assam"}
run:
  recorded: "2027-01-02T16:28:14.861Z"
  seed: 2792358131843334211
  calls:
    shop:
    - {order: 1, ms: 1}
end: true
