format: evalkit-cassette/2
import:
  secrets:
    OPENAI_API_KEY: __SECRET_OPENAI_API_KEY__
  engines: {}
  run:
    variables_unset: [OPENAI_ADMIN_KEY, OPENAI_WEBHOOK_SECRET, RAG_AGENT_MODEL, RAG_AGENT_PORT, RAG_AGENT_URL]
engines:
  model:
  - request:
      method: POST
      url: http://127.0.0.1:8704/v1/chat/completions
      headers: |-
        authorization: Bearer __SECRET_OPENAI_API_KEY__
        accept: application/json
        content-type: application/json
      form: json
      body: |-
        {
          "model":"scripted",
          "stream":true,
          "messages":[
            {"role":"system","content":"Answer from the handbook alone. Search it, read the best section, and reply in one sentence."},
            {"role":"user","content":"Do you sell umbrellas?"}
          ],
          "stream_options":{"include_usage":true},
          "tools":[
            {"type":"function","function":{"name":"search_handbook","description":"The titles of the handbook's sections that best match the query, best first.","parameters":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}},
            {"type":"function","function":{"name":"read_section","description":"The text of the handbook's section with this title.","parameters":{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}}}
          ]
        }
    response:
      status: 200 OK
      headers: |-
        Server: stand-in
        Date: Mon, 04 Jan 2027 17:11:36 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "call_search_handbook", "type": "function", "function": {"name": "search_handbook", "arguments": ""}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "{\"query\": \"Do you "}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "function": {"arguments": "sell umbrellas?\"}"}}]}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 54, "completion_tokens": 8, "total_tokens": 62}}
        data: [DONE]
  - request:
      method: POST
      url: http://127.0.0.1:8704/v1/chat/completions
      headers: |-
        authorization: Bearer __SECRET_OPENAI_API_KEY__
        accept: application/json
        content-type: application/json
      form: json
      body: |-
        {
          "model":"scripted",
          "stream":true,
          "messages":[
            {"role":"system","content":"Answer from the handbook alone. Search it, read the best section, and reply in one sentence."},
            {"role":"user","content":"Do you sell umbrellas?"},
            {"role":"assistant","content":null,"tool_calls":[{"id":"call_search_handbook","type":"function","function":{"name":"search_handbook","arguments":"{\"query\": \"Do you sell umbrellas?\"}"}}]},
            {"role":"tool","tool_call_id":"call_search_handbook","content":"[]"}
          ],
          "stream_options":{"include_usage":true},
          "tools":[
            {"type":"function","function":{"name":"search_handbook","description":"The titles of the handbook's sections that best match the query, best first.","parameters":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}},
            {"type":"function","function":{"name":"read_section","description":"The text of the handbook's section with this title.","parameters":{"type":"object","properties":{"title":{"type":"string"}},"required":["title"]}}}
          ]
        }
    response:
      status: 200 OK
      headers: |-
        Server: stand-in
        Date: Mon, 04 Jan 2027 17:11:36 GMT
        Content-Type: text/event-stream
        Transfer-Encoding: chunked
        Connection: close
      form: events newline
      body: |-
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "The handbook does "}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {"content": "not say."}, "finish_reason": null}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
        data: {"id": "chatcmpl-scripted", "object": "chat.completion.chunk", "created": 0, "model": "scripted", "choices": [], "usage": {"prompt_tokens": 66, "completion_tokens": 5, "total_tokens": 71}}
        data: [DONE]
run:
  recorded: "2027-01-04T17:11:36.209Z"
  seed: 5869100343620305848
  latency_ms: 127
  plays: ""
  calls:
    model:
    - {order: 1, ms: 23, transfer: 60, start: 0.000, before: 2}
    - {order: 2, ms: 44, start: 83.001, after: 1}
end: true
