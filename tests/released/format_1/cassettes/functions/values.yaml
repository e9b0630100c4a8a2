format: evalkit-cassette/1
secrets:
  SHOP_API_KEY: __SECRET_SHOP_API_KEY__
engines:
  describe:
  - request:
      method: CALL
      url: store.describe
      body: |-
        {"name": "sencha", "detail": true}
    response:
      form: json-spaced
      body: |-
        {
          "tea": {
            "$type": "store:Tea",
            "value": {
              "name": "sencha",
              "colour": {"$type": "store:Colour", "value": "green"},
              "origin": {"$type": "store:Origin", "value": {"country": "Japan", "altitude": 600}}
            }
          },
          "scalars": [null, true, 1, 1.0, "1", Infinity],
          "tuple": {"$type": "tuple", "value": [1, "a"]},
          "set": {"$type": "set", "value": [7]},
          "bytes": {"$type": "bytes", "value": "AP8="},
          "date": {"$type": "date", "value": "2024-05-01"},
          "moment": {"$type": "datetime", "value": "2024-05-01T08:30:00+00:00"},
          "price": {"$type": "decimal", "value": "4.50"},
          "uuid": {"$type": "uuid", "value": "00000000-0000-0000-0000-000000000001"},
          "path": {"$type": "path", "value": "teas/sencha.txt"},
          "by_number": {"$type": "pairs", "value": [[1, "one"]]}
        }
  index:
  - request:
      method: CALL
      url: store.Index.lookup
      form: json-spaced
      body: |-
        {
          "self": {"language": "en"},
          "tea": {
            "$type": "store:Tea",
            "value": {
              "name": "sencha",
              "colour": {"$type": "store:Colour", "value": "green"},
              "origin": {"$type": "store:Origin", "value": {"country": "Japan", "altitude": 600}}
            }
          }
        }
    response:
      body: |-
        ["en", "sencha"]
run:
  recorded: "2027-01-02T16:28:15.683Z"
  seed: 7645455768256579612
  calls:
    describe:
    - {order: 1}
    index:
    - {order: 2}
end: true
