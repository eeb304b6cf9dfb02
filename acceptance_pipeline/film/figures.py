"""What the pictures that film checks leave in the evidence have in common."""

import io

from PIL import Image

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Picture

WIDTH_PX = 900
INK = "#24292f"
EDGE = "#d0d7de"
FAULT = "#cf222e"


def attach_image(
    context: CheckContext, image: Image.Image, caption: str, label: str = ""
) -> Picture:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return context.attach_picture(buffer.getvalue(), caption, label)
