format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=%E9%93%81%E9%94%85%E7%94%9F%E9%94%88%E6%80%8E%E4%B9%88%E5%8A%9E&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 314
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>铁锅生锈怎么办</title>
        <entry><id>http://www.library.example/zh-rust/</id><title>铁锅生锈的处理</title><summary>用钢丝球擦掉锈迹，洗净后马上烧干，再重新开锅。平时不要让铁锅泡在水里过夜。</summary></entry>
        </feed>
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      form: escaped
      body: |-
        {"text": "铁锅生锈怎么办", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 225
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/zh-rust?utm_source=titles", "name": "铁锅生锈的处理"},
            {"link": "https://library.example/zh-wok?utm_source=titles", "name": "新铁锅怎么开锅"},
            {"link": "https://library.example/zh-puer?utm_source=titles", "name": "普洱茶怎么保存"},
            {"link": "https://library.example/zh-fried-rice?utm_source=titles", "name": "蛋炒饭粒粒分明的窍门"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.740Z"
  seed: 8849988461508168827
  latency_ms: 17
  plays: ""
  calls:
    grams:
    - {order: 2, ms: 17, start: 0.000}
    titles:
    - {order: 1, ms: 15, start: 0.000}
  races:
    "as_completed(2)#1": {winners: [1, 0], at: [23, 25], ended: 0.025, replayed: [1, 0.0, 0.0, 17.001, 15.001]}
end: true
