format: evalkit-cassette/1
secrets:
  SHOP_API_KEY: __SECRET_SHOP_API_KEY__
  SHOP_PASSWORD: __SECRET_SHOP_PASSWORD__
engines:
  "127.0.0.1:8741":
  - request:
      method: GET
      url: http://127.0.0.1:8741/search?q=green
      headers: |-
        X-Api-Key: __SECRET_SHOP_API_KEY__
    response:
      status: 200 OK
      headers: |-
        Server: BaseHTTP/0.6 Python/3.11.7
        Date: Sat, 02 Jan 2027 16:28:17 GMT
        Content-Type: application/json
        Content-Length: 213
      form: json-spaced
      body: |-
        {
          "results": [
            {"id": "sencha", "title": "Sencha, a green tea", "score": 0.75},
            {"id": "longjing", "title": "龙井, a green tea", "score": 0.875},
            {"id": "mate", "title": "Maté, a green infusion", "score": 0.25}
          ]
        }
run:
  recorded: "2027-01-02T16:28:17.744Z"
  seed: 995983212896994684
  calls:
    "127.0.0.1:8741":
    - {order: 1, ms: 2}
end: true
