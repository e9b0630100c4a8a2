format: evalkit-cassette/1
secrets:
  SHOP_API_KEY: __SECRET_SHOP_API_KEY__
engines:
  route:
  - request:
      method: CALL
      url: store.route
      body: |-
        {"query": "tea"}
    response:
      body: |-
        {"engine": "paid", "query": "tea"}
run:
  recorded: "2027-01-02T16:28:16.094Z"
  seed: 6153466835618071769
  calls:
    route:
    - {order: 1}
end: true
