"""Bedrock's limits on images. A call that is past one is refused before anything is uploaded."""

from rubric_engine import limits
from rubric_engine.errors import ProviderRejected
from rubric_engine.judging.call import Call
from rubric_engine.subjects.images import dimensions

MOST_IMAGES = 20
MOST_BYTES = int(3.75 * limits.MIB)
MOST_PIXELS = 8000


def image_fault(call: Call) -> ProviderRejected | None:
    images = [shown.image for message in call.messages for shown in message.images]
    start = f"Model {call.model.name!r}: Bedrock takes"
    if len(images) > MOST_IMAGES:
        return ProviderRejected(f"{start} {MOST_IMAGES} images in a call, and this one has {len(images)}.")
    for number, image in enumerate(images, 1):
        which = f"image {number} (in {image.place})"
        if image.size > MOST_BYTES:
            size = f"{image.size / limits.MIB:.2f} MB"
            return ProviderRejected(f"{start} images of up to 3.75 MB, and {which} is {size}. Make it smaller.")
        width, height = dimensions(image.require_data())
        if max(width, height) > MOST_PIXELS:
            size = f"{width:,} by {height:,}"
            return ProviderRejected(f"{start} {MOST_PIXELS:,} pixels on a side, and {which} is {size}. Scale it down.")
    return None
