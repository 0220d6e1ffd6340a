"""The messages in a request's and a response's body: OpenAI chat and Responses, Anthropic, Converse and Gemini."""

from typing import Any

from rubric_engine.files.traces.values import first_of, json_or_text

Body = dict[str, Any]


def body_of(given: object, name: str) -> Body:
    """As an object or as JSON text, and by itself or as the `body` beside a status and headers."""
    body = json_or_text(given)
    if isinstance(body, dict) and "body" in body:
        body = json_or_text(body["body"])
    if isinstance(body, dict):
        return body
    if isinstance(body, list) or str(body).lstrip().startswith(("data:", "event:")):
        raise ValueError(f"the {name} is a stream of chunks. Log the whole message that they add up to")
    raise ValueError(f"the {name} should be a JSON object. If it is JSON as text, it is broken or was cut short")


def instructions_of(request: Body) -> list[Any]:
    given = first_of(request, "system", "instructions", "systemInstruction", "system_instruction")
    content = given.get("parts", given) if isinstance(given, dict) else given
    return [{"role": "system", "content": content}] if content else []


def messages_sent(request: Body) -> list[Any]:
    given = first_of(request, "messages", "input", "contents", "prompt")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if not isinstance(given, list):
        raise ValueError("the request has no messages, input or contents")
    return given


def has_failed(response: Body) -> bool:
    return not response or bool(first_of(response, "error", "Error", "__type")) or response.keys() == {"message"}


def choices_of(response: Body) -> list[Any]:
    choices = first_of(response, "choices", "candidates")
    return choices if isinstance(choices, list) else []


def messages_received(response: Body) -> list[Any]:
    match choices_of(response), response:
        case [{"message": message}, *_], _:
            return [message]
        case [{"content": dict() as content}, *_], _:
            return [{"role": "assistant", "parts": content.get("parts")}]
        case [{"text": str() as text}, *_], _:
            return [{"role": "assistant", "content": text}]
        case _, {"output": {"message": message}} | {"message": dict() as message}:
            return [message]
        case _, {"output": list() as items}:
            return items
        case _, {"role": "assistant"}:
            return [response]
    if has_failed(response):
        return []
    raise ValueError("the response has no choices, content or output, and is not an error")
