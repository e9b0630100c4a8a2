format: evalkit-cassette/1
secrets:
  SHOP_API_KEY: __SECRET_SHOP_API_KEY__
engines:
  books:
  - request:
      method: CALL
      url: store.ask
      body: |-
        {"engine": "books", "query": "tea"}
    response:
      headers: |-
        Returns: awaitable
      body: |-
        "books knows tea"
  news:
  - request:
      method: CALL
      url: store.ask
      body: |-
        {"engine": "news", "query": "tea"}
    response:
      headers: |-
        Returns: awaitable
      body: |-
        "news knows tea"
run:
  recorded: "2027-01-02T16:28:15.909Z"
  seed: 4601807013063703563
  calls:
    books:
    - {order: 1}
    news:
    - {order: 2}
end: true
