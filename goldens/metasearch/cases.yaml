# Queries on examples/metasearch/corpus.jsonl. The grades are model-labelled:
# 3 answers the query, 2 is useful, 1 is related, 0 only shares words with it.
# The tags give a query's language, and `trouble` marks those about something that went wrong.
- id: feed-starter
  input: how to feed a sourdough starter
  tags: [english]
  relevant:
    https://library.example/sourdough-starter: 3
    https://library.example/starter-revival: 2
  limit: {min_kept: 2, max_bytes: 4000, min_ndcg: 0.8}
- id: bread-not-rising
  input: why is my bread not rising
  tags: [english, trouble]
  relevant:
    https://library.example/dense-loaf: 3
    https://library.example/yeast-kinds: 2
    https://library.example/proofing: 1
    https://library.example/starter-revival: 1
- id: green-tea-water
  input: water temperature for green tea
  tags: [english]
  relevant:
    https://library.example/green-tea: 3
    https://library.example/zh-green-tea: 2
    https://library.example/oolong: 0
- id: bitter-coffee
  input: coffee tastes bitter
  tags: [english, trouble]
  relevant:
    https://library.example/espresso-taste: 3
    https://library.example/pour-over: 2
    https://library.example/cold-brew: 1
- id: rusty-pan
  input: remove rust from cast iron
  tags: [english, trouble]
  relevant:
    https://library.example/rusty-skillet: 3
    https://library.example/seasoning-iron: 2
    https://library.example/wok-care: 1
    https://library.example/bread-crust: 0
  limit: {min_kept: 2, max_bytes: 4000, min_ndcg: 0.6}
- id: dull-knife
  input: sharpen dull knives
  tags: [english, trouble]
  relevant:
    https://library.example/whetstone: 3
    https://library.example/honing: 1
- id: fermented-cabbage
  input: fermenting cabbage with salt
  tags: [english]
  relevant:
    https://library.example/sauerkraut: 3
    https://library.example/kimchi: 3
- id: keep-tea
  input: keeping tea fresh
  tags: [english]
  relevant:
    https://library.example/storing-tea: 3
    https://library.example/storing-coffee: 0
    https://library.example/storing-bread: 0
- id: zh-green-tea-water
  input: 冲泡绿茶的水温
  tags: [chinese]
  relevant:
    https://library.example/zh-green-tea: 3
    https://library.example/zh-longjing: 2
    https://library.example/green-tea: 2
- id: zh-dough-not-rising
  input: 面团发不起来怎么办
  tags: [chinese, trouble]
  relevant:
    https://library.example/zh-mantou: 3
    https://library.example/zh-dough: 3
    https://library.example/zh-baozi: 1
- id: zh-rusty-wok
  input: 铁锅生锈怎么办
  tags: [chinese, trouble]
  relevant:
    https://library.example/zh-rust: 3
    https://library.example/zh-wok: 2
  limit: {min_kept: 2, max_bytes: 4000, min_ndcg: 0.8}
- id: mixed-fried-rice
  input: 蛋炒饭 fried rice
  tags: [english, chinese]
  relevant:
    https://library.example/zh-fried-rice: 3
    https://library.example/fried-rice: 3
    https://library.example/zh-rice: 1
    https://library.example/steamed-rice: 1
