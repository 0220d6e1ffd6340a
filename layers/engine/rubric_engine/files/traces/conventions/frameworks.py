"""What Strands, OpenLLMetry, Pydantic AI, Langfuse and MLflow add to the other conventions."""

from rubric_engine.files.traces.conventions.content import SpanContent
from rubric_engine.subjects.reading.accounting import Fields
from rubric_engine.subjects.reading.written import as_text


def read(fields: Fields, content: SpanContent) -> None:
    for name in filter(fields.has, ("gen_ai.agent.system_prompt", "system_prompt")):
        content.offer("instructions", name, [{"role": "system", "content": fields.take(name)}])
    content.offer_each("arguments", fields, "traceloop.entity.input", "tool_arguments")
    content.offer_each("result", fields, "traceloop.entity.output", "tool_response")
    if (answer := fields.take("final_result")) is not None:
        content.offer("received", "final_result", [{"role": "assistant", "content": as_text(answer)}])
    content.offer_each("input", fields, "langfuse.observation.input", "mlflow.spanInputs")
    content.offer_each("output", fields, "langfuse.observation.output", "mlflow.spanOutputs")
