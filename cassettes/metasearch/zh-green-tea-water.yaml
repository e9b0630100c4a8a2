format: evalkit-cassette/2
import:
  engines: {}
  run:
    variables_unset: [METASEARCH_PORTS]
engines:
  grams:
  - request:
      method: GET
      url: http://127.0.0.1:8703/feed?terms=%E5%86%B2%E6%B3%A1%E7%BB%BF%E8%8C%B6%E7%9A%84%E6%B0%B4%E6%B8%A9&count=15
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Grams
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/atom+xml; charset=utf-8
        Content-Length: 577
      form: newline
      body: |-
        <feed xmlns="http://www.w3.org/2005/Atom">
        <title>冲泡绿茶的水温</title>
        <entry><id>http://www.library.example/zh-green-tea/</id><title>绿茶的冲泡水温</title><summary>冲泡绿茶宜用八十度左右的水，浸泡两分钟即可。水温太高会烫熟嫩叶，茶汤发黄，味道变苦。</summary></entry>
        <entry><id>http://www.library.example/zh-mantou/</id><title>馒头为什么发不起来</title><summary>酵母过期、和面的水温太高或者室温太低，面团都会发不起来。发酵到两倍大再排气上锅。</summary></entry>
        </feed>
  titles:
  - request:
      method: POST
      url: http://127.0.0.1:8702/query
      headers: |-
        Content-Type: application/json
      form: escaped
      body: |-
        {"text": "冲泡绿茶的水温", "size": 15}
    response:
      status: 200 OK
      version: HTTP/1.0
      headers: |-
        Server: Titles
        Date: Sat, 02 Jan 2027 09:38:07 GMT
        Content-Type: application/json
        Content-Length: 262
        Content-Encoding: gzip
      form: json-spaced
      body: |-
        {
          "hits": [
            {"link": "https://library.example/zh-green-tea?utm_source=titles", "name": "绿茶的冲泡水温"},
            {"link": "https://library.example/zh-oolong?utm_source=titles", "name": "乌龙茶的功夫泡法"},
            {"link": "https://library.example/zh-mantou?utm_source=titles", "name": "馒头为什么发不起来"},
            {"link": "https://library.example/zh-longjing?utm_source=titles", "name": "用玻璃杯泡龙井"},
            {"link": "https://library.example/zh-storing-tea?utm_source=titles", "name": "茶叶的保存方法"}
          ]
        }
run:
  recorded: "2027-01-02T17:46:11.681Z"
  seed: 4087212567333660512
  latency_ms: 14
  plays: ""
  calls:
    grams:
    - {order: 2, ms: 14, start: 0.000}
    titles:
    - {order: 1, ms: 10, start: 0.000}
  races:
    "as_completed(2)#1": {winners: [1, 0], at: [18, 22], ended: 0.022, replayed: [1, 0.0, 0.0, 14.001, 10.001]}
end: true
