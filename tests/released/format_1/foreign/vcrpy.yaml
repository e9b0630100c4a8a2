interactions:
- request:
    method: GET
    uri: http://127.0.0.1:8741/search?q=rooibos
    body: null
    headers:
      Accept: [application/json]
  response:
    status: {code: 200, message: OK}
    headers:
      Content-Type: [application/json]
    body:
      string: '{"results": [{"id": "rooibos"}]}'
version: 1
