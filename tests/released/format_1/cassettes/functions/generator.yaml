format: evalkit-cassette/1
secrets:
  SHOP_API_KEY: __SECRET_SHOP_API_KEY__
engines:
  db:
  - request:
      method: CALL
      url: store.rows
      body: |-
        {"count": 3}
    response:
      headers: |-
        Returns: iterator
        Content-Type: application/x-ndjson
      form: newline
      body: |-
        {"$type": "tuple", "value": ["row", 0]}
        {"$type": "tuple", "value": ["row", 1]}
        {"$type": "tuple", "value": ["row", 2]}
run:
  recorded: "2027-01-02T16:28:15.888Z"
  seed: 8880800014977816346
  calls:
    db:
    - {order: 1}
end: true
