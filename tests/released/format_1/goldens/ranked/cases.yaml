- input: green
  relevant: {longjing: 3, sencha: 2, mate: 0}
  limit: {min_kept: 3, max_bytes: 200, min_ndcg: 0.9}
- id: shallow
  input: {query: tea, depth: 2}
  relevant: {sencha: 2, assam: 1}
# The ids of these two are made from their inputs, and the names of their cassettes from their ids.
- input: Maté
- input: 龙井
- id: No Results?
  input: coffee
