format: evalkit-cassette/1
secrets:
  SHOP_API_KEY: __SECRET_SHOP_API_KEY__
engines:
  db:
  - request:
      method: CALL
      url: store.stock
      body: |-
        {"name": "assam"}
    error:
      kind: raised
      phase: read
      message: "{\"$type\": \"exception\", \"value\": {\"types\": [\"store:SoldOutError\", \"builtins:Exception\", \"builtins:BaseException\"], \"args\": [\"no assam is left\"], \"attributes\": {}}}"
run:
  recorded: "2027-01-02T16:28:15.868Z"
  seed: 8543654674366184650
  calls:
    db:
    - {order: 1}
end: true
