"""Replies in each API's form. tests/grade/test_judge_requests.py holds them against the SDKs' types."""


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}
    return {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}


def message(text, stop_reason="end_turn"):
    thought = {"type": "thinking", "thinking": 'Perhaps {"score": 0, "reason": "no"}', "signature": "s"}
    return {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [thought, {"type": "text", "text": text}],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
