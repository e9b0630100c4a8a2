format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=%E9%9D%A2%E5%9B%A2%E5%8F%91%E4%B8%8D%E8%B5%B7%E6%9D%A5%E6%80%8E%E4%B9%88%E5%8A%9E&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 552
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>面团发不起来怎么办</title>
        <entry><id>http://www.library.example/zh-mantou/</id><title>馒头为什么发不起来</title><summary>酵母过期、和面的水温太高或者室温太低，面团都会发不起来。发酵到两倍大再排气上锅。</summary></entry>
        <entry><id>http://www.library.example/zh-dough/</id><title>冬天怎样发面</title><summary>天冷时面团发酵慢。用温水化开酵母，加一点糖，再把面盆放在温暖的地方。</summary></entry>
        </feed>
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      form: escaped
      body: |-
        {"text": "面团发不起来怎么办", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 220
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/zh-mantou?utm_source=titles", "name": "馒头为什么发不起来"},
            {"link": "https://library.example/zh-dough?utm_source=titles", "name": "冬天怎样发面"},
            {"link": "https://library.example/zh-puer?utm_source=titles", "name": "普洱茶怎么保存"},
            {"link": "https://library.example/zh-wok?utm_source=titles", "name": "新铁锅怎么开锅"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.708Z"
  seed: 6161621496620444885
  latency_ms: 15
  plays: ""
  calls:
    grams:
    - {order: 1, ms: 8, transfer: 1, start: 0.000}
    titles:
    - {order: 2, ms: 15, start: 0.000}
  races:
    "as_completed(2)#1": {winners: [0, 1], at: [19, 24], ended: 0.023, replayed: [1, 0.0, 0.0, 9.001, 15.001]}
end: true
