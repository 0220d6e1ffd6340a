"""One Converse request: boto3 signs it, and the event loop sends it."""

import asyncio
import ssl
from contextlib import AbstractContextManager
from functools import partial

import httpx2

from rubric_engine.errors import CallFailed
from rubric_engine.judging.call import Call
from rubric_engine.judging.completion import Completion
from rubric_engine.judging.event_loop import PerProcess, beside_the_loop
from rubric_engine.providers.bedrock.failures import classify
from rubric_engine.providers.bedrock.images import image_fault
from rubric_engine.providers.bedrock.response import billed, read_converse
from rubric_engine.providers.bedrock.signing import Signed, Signer
from rubric_engine.providers.bodies import oversized
from rubric_engine.providers.complaints import Complaint, mask_for, retry_after
from rubric_engine.providers.connections import (
    Lanes,
    connect_timeout,
    connection_error,
    network_settings,
    read_body,
    timed_out,
)
from rubric_engine.providers.secrets import Access


class BedrockProvider:
    def __init__(self) -> None:
        self._signer = PerProcess(Signer)
        self._lanes: PerProcess[dict[tuple[str | None, ...], Lanes[httpx2.AsyncClient]]] = PerProcess(dict)

    async def send(self, call: Call, access: Access) -> Completion:
        if fault := image_fault(call):
            return Completion(error=fault)
        try:
            async with asyncio.timeout(call.model.timeout_seconds):
                signed = await beside_the_loop(partial(self._signer.get().sign, call))
                if isinstance(signed, CallFailed):
                    return Completion(error=signed)
                return await self._exchange(call, signed, access)
        except TimeoutError:
            return Completion(error=timed_out(call.model))

    async def _exchange(self, call: Call, signed: Signed, access: Access) -> Completion:
        model = call.model
        hidden = [*access.hidden, *signed.credentials]
        # Extra headers join after signing, so that boto3's debug log never sees a secret one.
        headers = httpx2.Headers(access.headers)
        headers.update(signed.headers)
        try:
            with self._borrow(signed) as client:
                request = client.build_request(
                    "POST", signed.url, headers=headers, content=signed.body, timeout=connect_timeout(model)
                )
                response = await client.send(request, stream=True)
                body = await read_body(response)
        except (httpx2.HTTPError, OSError) as broken:
            return Completion(error=connection_error(broken, model, _endpoint(signed), hidden))
        if response.is_success:
            completion = oversized(body) or read_converse(body or b"", model)
            if completion:
                return completion
        complaint = Complaint.of(response.status_code, body or b"", model, mask_for(call, hidden))
        error = classify(complaint, response.headers.get("x-amzn-ErrorType"))
        return billed(Completion(error=error, retry_after_seconds=retry_after(response.headers)), body or b"")

    def _borrow(self, signed: Signed) -> AbstractContextManager[httpx2.AsyncClient]:
        lanes = self._lanes.get()
        name = (_endpoint(signed), signed.ca_bundle, *network_settings())
        if name not in lanes:
            bundle = signed.ca_bundle
            trust = ssl.create_default_context(cafile=bundle) if bundle else httpx2.create_ssl_context()
            lanes[name] = Lanes(partial(httpx2.AsyncClient, verify=trust))
        return lanes[name].borrow()


def _endpoint(signed: Signed) -> str:
    return signed.url.rpartition("/model/")[0]
