format: evalkit-cassette/1
engines:
  mirror:
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=late&seconds=3
    error:
      kind: abandoned
      phase: read
  - request:
      method: GET
      url: http://127.0.0.1:8741/slow?name=prompt&seconds=0.5
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:11 GMT
        Content-Type: application/json
        Content-Length: 18
      body: |-
        {"name": "prompt"}
run:
  recorded: "2027-01-02T16:28:10.990Z"
  seed: 3640936309349111660
  calls:
    mirror:
    - {order: 1, silence: 528}
    - {order: 2, ms: 505}
  races:
    "asyncio.wait(2)#1": {winners: [1], at: [568], ended: 0.568}
end: true
