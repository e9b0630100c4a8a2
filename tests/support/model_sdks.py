"""Has each API's official SDK read an answer from a server on loopback, and says what it found."""

import json
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from support.server import Response, Server

ASKED = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}


class Reading(NamedTuple):
    usage: tuple = (None, None, None, None)  # like `Usage`
    text: str = ""
    reasoning: str = ""
    tools: tuple = ()  # the name and arguments of each call that the program is to run

    @classmethod
    def of(cls, call):
        """What evalkit found."""
        tools = tuple((each.name, each.arguments) for each in call.tool_calls if not each.is_built_in)
        return cls(tuple(call.usage), call.text, call.reasoning, tools)


class Sdks(Server):
    """Each method named after a form makes the call, and `read` sets its answer."""

    def __init__(self):
        super().__init__({"*": lambda request: self._answer})

    def read(self, form, body, content_type):
        self._answer = Response(body, headers={"Content-Type": content_type, "Connection": "close"})
        return getattr(self, form.replace(" ", "_"))()

    @cached_property
    def openai(self):
        import openai

        return openai.OpenAI(base_url=self.url, api_key="made-up", max_retries=0)

    @cached_property
    def claude(self):
        import anthropic

        return anthropic.Anthropic(base_url=self.url, api_key="made-up", max_retries=0)

    @cached_property
    def claude_on_bedrock(self):
        import anthropic

        keys = {"aws_access_key": "made-up", "aws_secret_key": "made-up", "aws_region": "us-east-1"}
        return anthropic.AnthropicBedrock(base_url=self.url, max_retries=0, **keys)

    @cached_property
    def bedrock(self):
        import boto3

        keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": "made-up"}
        return boto3.client("bedrock-runtime", "us-east-1", endpoint_url=self.url, **keys)

    @cached_property
    def google(self):
        from google import genai

        return genai.Client(api_key="made-up", vertexai=False, http_options={"base_url": self.url})

    @cached_property
    def llama(self):
        import ollama

        return ollama.Client(self.url)

    def chat(self):
        return _from_completion(self.openai.chat.completions.create(**ASKED))

    def chat_stream(self):
        from openai import APIError
        from openai.lib.streaming.chat import ChatCompletionStreamState
        from openai.types.chat import ChatCompletionChunk

        state = ChatCompletionStreamState()
        try:
            for chunk in self.openai.chat.completions.create(**ASKED, stream=True):
                for choice in chunk.choices:  # the SDK fails to join OpenRouter's, which have no index
                    choice.delta.model_extra.pop("annotations", None)
                state.handle_chunk(chunk)
        except APIError:  # the SDK raises at an event with an error, which may carry the usage all the same
            last = [line for line in self._answer.body.splitlines() if line.startswith(b"data: {")][-1]
            state.handle_chunk(ChatCompletionChunk.construct(**json.loads(last.removeprefix(b"data: "))))
        return _from_completion(state.current_completion_snapshot)

    def embeddings(self):
        usage = self.openai.embeddings.create(model="m", input="hi").usage
        return Reading((usage.total_tokens, 0, None, None))

    def responses(self):
        return _from_response(self.openai.responses.create(model="m", input="hi"))

    def responses_stream(self):
        with self.openai.responses.stream(model="m", input="hi") as stream:
            return _from_response(stream.get_final_response())

    def anthropic(self, client=None):
        return _from_message((client or self.claude).messages.create(**ASKED, max_tokens=9))

    def anthropic_stream(self, client=None):
        with (client or self.claude).messages.stream(**ASKED, max_tokens=9) as stream:
            return _from_message(stream.get_final_message())

    def invoke(self):
        return self.anthropic(self.claude_on_bedrock)

    def invoke_stream(self):
        return self.anthropic_stream(self.claude_on_bedrock)

    def converse(self):
        answer = self.bedrock.converse(modelId="m")
        blocks = answer["output"]["message"]["content"]
        thoughts = [
            each["reasoningContent"]["reasoningText"] for each in blocks if "reasoningContent" in each
        ]
        return Reading(
            _from_converse_usage(answer["usage"]),
            "".join(block.get("text", "") for block in blocks),
            "".join(thought["text"] for thought in thoughts),
            tuple(
                (each["toolUse"]["name"], each["toolUse"]["input"]) for each in blocks if "toolUse" in each
            ),
        )

    def converse_stream(self):
        """botocore parses the events, and has nothing that joins them."""
        text = reasoning = ""
        names, inputs = {}, defaultdict(str)
        for event in self.bedrock.converse_stream(modelId="m")["stream"]:
            ((kind, fields),) = event.items()
            if kind == "contentBlockStart":
                names[fields["contentBlockIndex"]] = fields["start"]["toolUse"]["name"]
            elif kind == "contentBlockDelta":
                text += fields["delta"].get("text", "")
                reasoning += fields["delta"].get("reasoningContent", {}).get("text", "")
                inputs[fields["contentBlockIndex"]] += fields["delta"].get("toolUse", {}).get("input", "")
        tools = tuple((name, json.loads(inputs[index])) for index, name in names.items())
        return Reading(_from_converse_usage(fields["usage"]), text, reasoning, tools)

    def gemini(self):
        return _from_gemini([self.google.models.generate_content(model="m", contents="hi")])

    def gemini_stream(self):
        return _from_gemini(list(self.google.models.generate_content_stream(model="m", contents="hi")))

    def ollama(self):
        return _from_ollama([self.llama.chat(**ASKED)])

    def ollama_stream(self):
        return _from_ollama(list(self.llama.chat(**ASKED, stream=True)))


def _cached(details):
    return (details.cached_tokens, details.cache_write_tokens) if details else (None, None)


def _from_completion(completion):
    message, usage = completion.choices[0].message, completion.usage
    functions = [call.function for call in message.tool_calls or ()]
    reading = Reading(
        text=message.content or "",
        reasoning=getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None) or "",
        tools=tuple((each.name, json.loads(each.arguments)) for each in functions),
    )
    if usage is None:
        return reading
    counts = (usage.prompt_tokens, usage.completion_tokens, *_cached(usage.prompt_tokens_details))
    return reading._replace(usage=counts)


def _from_response(response):
    usage, items = response.usage, response.output
    return Reading(
        (usage.input_tokens, usage.output_tokens, *_cached(usage.input_tokens_details)),
        response.output_text,
        "".join(part.text for item in items if item.type == "reasoning" for part in item.summary),
        tuple((item.name, json.loads(item.arguments)) for item in items if item.type == "function_call"),
    )


def _from_message(message):
    usage, blocks = message.usage, message.content
    cached = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
    return Reading(
        (usage.input_tokens + sum(filter(None, cached)), usage.output_tokens, *cached),
        "".join(block.text for block in blocks if block.type == "text"),
        "".join(block.thinking for block in blocks if block.type == "thinking"),
        tuple((block.name, block.input) for block in blocks if block.type == "tool_use"),
    )


def _from_converse_usage(usage):
    cached = (usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens"))
    return (usage["totalTokens"] - usage["outputTokens"], usage["outputTokens"], *cached)


def _from_gemini(chunks):
    usage = chunks[-1].usage_metadata
    output = usage.candidates_token_count + (usage.thoughts_token_count or 0)
    parts = [part for chunk in chunks for part in chunk.parts or ()]
    return Reading(
        (usage.total_token_count - output, output, usage.cached_content_token_count, None),
        "".join(chunk.text or "" for chunk in chunks),
        "".join(part.text for part in parts if part.thought),
        tuple((call.name, call.args) for chunk in chunks for call in chunk.function_calls or ()),
    )


def _from_ollama(chunks):
    functions = [call.function for chunk in chunks for call in chunk.message.tool_calls or ()]
    return Reading(
        (chunks[-1].prompt_eval_count, chunks[-1].eval_count, None, None),
        "".join(chunk.message.content or "" for chunk in chunks),
        "".join(chunk.message.thinking or "" for chunk in chunks),
        tuple((each.name, each.arguments) for each in functions),
    )
